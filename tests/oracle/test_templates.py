"""Each line of the tables in templates/ gives the same value in kplay as in ansible-core, or fails in both.

A line with no Jinja markers is an expression, `⏎` is a newline, and a leading `!` says that it must fail.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
import yaml

from runner.model.errors import KplayError
from tests.unit.template.support import LocalBackend, authored, scope_of

pytestmark = pytest.mark.oracle

TABLES = Path(__file__).parent / "templates"
FAILS = "<fails>"


class Case(NamedTuple):
    table: str
    name: str
    text: str
    fails: bool

    @property
    def template(self):
        if self.table == "files":
            return f"{{{{ lookup('template', '{self.name}.j2') }}}}"
        whole = self.text.startswith(("{{", "{%", "{#", "#jinja2", "a{{", "x{{", "x\n"))
        return self.text if whole or self.table == "conditions" else f"{{{{ {self.text} }}}}"

    @property
    def loop(self):
        return next(iter(yaml.safe_load(self.text).items()))


CASES = [
    Case(
        path.stem, f"{path.stem}_{number}", line.removeprefix("! ").replace("⏎", "\n"), line.startswith("! ")
    )
    for path in sorted(TABLES.glob("*.txt"))
    for number, line in enumerate(path.read_text().splitlines(), 1)
    if not line.startswith("# ")
]
LOOPS = [case for case in CASES if case.table == "loops"]
CONDITIONS = [case for case in CASES if case.table == "conditions"]
VALUES = [case for case in CASES if case.table not in ("loops", "conditions")]
VARIABLES = yaml.safe_load((TABLES / "variables.yml").read_text())


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = shutil.copytree(TABLES, tmp_path_factory.mktemp("templates") / "play")
    for case in CASES:
        if case.table == "files":
            (folder / "templates" / f"{case.name}.j2").write_text(case.text)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KPLAY_PROBE", "probe")
        yield folder


def looped(cases, task):
    """A loop item costs Ansible far less than a task, as long as few variables are in scope."""
    for start in range(0, len(cases), 50):
        templates = {case.name: case.template for case in cases[start : start + 50]}
        yield task | {"loop": list(templates), "vars": templates, "register": f"loop_{cases[start].name}"}


def tasks():
    yield from looped(VALUES, {"debug": {"msg": "{{ [lookup('vars', item)] }}"}})
    bare = [case for case in CONDITIONS if "{{" not in case.text]
    yield from looped(bare, {"debug": {"msg": True}, "changed_when": "{{ lookup('vars', item) }}"})
    for case in CONDITIONS:
        if case not in bare:
            yield {"debug": {"msg": True}, "changed_when": case.text, "register": case.name}
    for case in LOOPS:
        name, terms = case.loop
        yield {"debug": {"msg": True}, f"with_{name}": terms, "register": case.name}


@pytest.fixture(scope="module")
def ansible(folder):
    """What ansible-core makes of each case, by name."""
    steps = [task | {"ignore_errors": True} for task in tasks()]
    registered = ", ".join(f"'{step['register']}': {step['register']}" for step in steps)
    steps.append({"copy": {"content": f"{{{{ {{{registered}}} | to_json }}}}", "dest": f"{folder}/out.json"}})
    play = {"hosts": "all", "gather_facts": False, "vars": VARIABLES, "tasks": steps}
    (folder / "play.yml").write_text(yaml.safe_dump([play], sort_keys=False))
    command = [Path(sys.executable).with_name("ansible-playbook"), "-i", "node-1,", "-c", "local", "play.yml"]
    settings = {"ANSIBLE_PYTHON_INTERPRETER": sys.executable, "ANSIBLE_HOME": str(folder / "home")}
    done = subprocess.run(
        command, cwd=folder, env=os.environ | settings, input="", capture_output=True, text=True, timeout=240
    )
    assert done.returncode == 0, done.stdout[-1000:]
    results = json.loads((folder / "out.json").read_text())
    for loop in [name for name in results if name.startswith("loop_")]:
        results |= {result["item"]: result for result in results[loop]["results"]}
    return results


def theirs(case, result):
    if result.get("failed"):
        return FAILS
    if case.table == "loops":
        return [entry["item"] for entry in result["results"]]
    return result["changed"] if case.table == "conditions" else result["msg"]


def ours(case, scope):
    try:
        if case.table == "loops":
            return scope.lookup(*authored(list(case.loop)))
        if case.table == "conditions":
            return scope.holds(authored(case.text))
        return scope.render([authored(case.template)])
    except KplayError:
        return FAILS


@pytest.fixture(scope="module")
def scope(folder):
    places = {"playbook_dir": str(folder), "ansible_search_path": [str(folder)]}
    return scope_of(LocalBackend(hosts=["node-1"]), **authored(VARIABLES), **places)


@pytest.mark.parametrize("table", sorted({case.table for case in CASES}))
def test_same_as_ansible(table, scope, ansible):
    differences = []
    for case in (case for case in CASES if case.table == table):
        expected, got = theirs(case, ansible[case.name]), ours(case, scope)
        # As JSON, so that 1 is not True, and the order of keys counts.
        same = json.dumps(got, default=lambda moment: moment.isoformat()) == json.dumps(expected)
        if not same or case.fails != (expected == FAILS):
            reason = ansible[case.name].get("msg") if expected == FAILS else ""
            differences.append(
                f"{case.name}: {case.text!r}\n  ansible {expected!r} {reason}\n  kplay   {got!r}"
            )
    if differences:
        pytest.fail("\n".join(differences), pytrace=False)
