"""Ansible's modules, through the real engine and agent. One run serves most of the tests."""

import json
import shutil
import textwrap

import pytest

from tests.support.rig import Rig

pytestmark = pytest.mark.oracle


def python_module(body, spec="", imports="", check_mode=True):
    return (
        f"#!/usr/bin/python\nimport os, sys\nfrom ansible.module_utils.basic import AnsibleModule\n"
        f"{imports}\nmodule = AnsibleModule(dict({spec}), supports_check_mode={check_mode})\n"
        f"{textwrap.dedent(body)}\n"
    )


def says(word, **more):
    return python_module(f"module.exit_json(said={word})", **more)


COLLECTION = "collections/ansible_collections/my/own"
FILES = {
    "library/echo.py": says("module.params", spec="a={}, b={}, c={}"),
    "configured/nested/deep.py": says("'nested'"),
    "library/ping.py": says("'the project'"),
    "library/uses_utils.py": says("WORD", imports="from ansible.module_utils.words.first import WORD"),
    "module_utils/words/first.py": "from ..second import WORD",
    "module_utils/second.py": "WORD = 'module_utils'",
    "roles/later/library/from_role.py": says("'the role'"),
    "roles/later/tasks/main.yml": "[]",
    f"{COLLECTION}/plugins/modules/stat.py": says("WORD", imports="from ..module_utils.old import WORD"),
    f"{COLLECTION}/plugins/modules/echo.py": says("module.params", spec="a={}, b={}"),
    f"{COLLECTION}/plugins/module_utils/new.py": "WORD = 'the collection'",
    f"{COLLECTION}/meta/runtime.yml": """
        action_groups: {all: [echo]}
        plugin_routing:
          modules:
            former: {redirect: my.own.stat, deprecation: {removal_version: 9.0.0, warning_text: Say stat.}}
          module_utils:
            old: {redirect: my.own.new}
    """,
    "library/pairs": '#!/bin/sh\n. "$1"\necho noise\necho "{\\"said\\": \\"$a\\"}"',
    "library/wants.sh": '#!/bin/sh\n# WANT_JSON\necho "{\\"said\\": $(cat "$1")}"',
    "library/inline.py": "#!/usr/bin/python\n"
    "print('{\"said\": %s}' % r'''<<INCLUDE_ANSIBLE_MODULE_JSON_ARGS>>''')",
    "library/facts.py": python_module(
        "module.warn('look out')\n"
        "module.exit_json(ansible_facts=dict(color='{{ 6 * 7 }}', ansible_python_interpreter='/bin/false'))"
    ),
    "library/environ.py": says("os.environ.get('WORD')"),
    "library/secretive.py": python_module("module.exit_json()", spec="token=dict(no_log=True)"),
    "library/crashes.py": python_module("1 / 0"),
    "library/mute.sh": "#!/bin/sh\necho trouble >&2\nexit 3",
    "library/sleeps.py": python_module("import time; time.sleep(60)"),
    "library/needs.py": python_module("", imports="import yaml_of_another_name"),
    "library/binds.py": python_module("", imports="import seobject"),
    "library/writes.py": python_module(
        """
        if not module.check_mode:
            open(module.params['path'], 'w').close()
        module.exit_json(changed=True, diff=dict(before={'a': 1}, after={'a': 2}))
        """,
        spec="path={}",
    ),
    "library/careful.sh": '#!/bin/sh\r\n. "$1"\r\necho "{\\"said\\": \\"$_ansible_check_mode\\"}"\r\n',
    "library/marked.py": "\ufeff" + says("'marked'").replace("\n", "\r\n"),
    "library/with-dash.py": says("'dash'"),
    "library/whois.py": says("pwd.getpwnam('remote').pw_uid", imports="import pwd"),
    "bin/getent": "#!/bin/sh\necho remote:x:4711:4711::/:/bin/sh",  # It stands in for a directory service.
    "library/blind.py": says("''", check_mode=False),
}
PLAY = """
- hosts: all
  gather_facts: false
  ignore_errors: true
  tasks:
    - {name: builtin, known_hosts: {path: "{{ dir }}/hosts", name: a, state: absent}}
    - {name: nested, deep: }
    - {name: shadowing, ping: }
    - {name: legacy, ansible.legacy.ping: }
    - {name: not shadowed, ansible.builtin.ping: }
    - {name: utils, uses_utils: }
    - {name: role, from_role: }
    - {name: collection, my.own.stat: }
    - {name: keyword, stat: , collections: [my.own]}
    - {name: redirect, my.own.former: }
    - {name: templated, action: "{{ 'deep' }}"}
    - {name: pairs, pairs: {a: "it's $HOME"}}
    - {name: wants, wants: {a: [1]}}
    - {name: inline, inline: {a: [1]}}
    - {name: binary, binary: }
    - {name: key=value, echo: a=1 b="x y"}
    - {name: omit, echo: {a: "{{ omit }}", b: "{{ 1 }}"}}
    - {name: defaults, echo: {a: task}, module_defaults: {echo: {a: default, b: default}}}
    - {name: group, my.own.echo: {a: task}, module_defaults: {group/my.own.all: {b: group}}}
    - {name: loop, echo: {a: "{{ item }}"}, loop: [x, y]}
    - {name: environment, environ: , environment: {WORD: set}}
    - {name: environment after, environ: }
    - {name: facts, facts: }
    - {name: use facts, echo: {a: "{{ color }}", b: "{{ ansible_python_interpreter | default('unset') }}"}}
    - {name: secret, secretive: {token: hunter2-token}}
    - {name: secret after, debug: {msg: hunter2-token}}
    - {name: async, echo: {a: late}, async: 60, poll: 1}
    - {name: timeout, sleeps: , timeout: 1}
    - {name: crash, crashes: }
    - {name: mute, mute: }
    - {name: library, needs: }
    - {name: bindings, binds: }
    - {name: unknown parameter, echo: {d: 1}}
    - {name: check, writes: {path: "{{ dir }}/written"}, check_mode: true, diff: true}
    - {name: check blind, blind: , check_mode: true}
    - {name: careful script, careful: , check_mode: true}
    - {name: saved on Windows, marked: }
    - {name: dash, with-dash: }
    - {name: directory, whois: , environment: {PATH: "{{ playbook_dir }}/bin"}}
    - {name: refused parameter, user: {name: root, login_class: a}, check_mode: true}
    - {name: refused value, package_facts: {manager: "{{ 'pacman' }}"}}
    - {name: other back end, package: {name: a, use: echo}}
    - {name: check script, pairs: , check_mode: true}
- {hosts: all, gather_facts: false, roles: [later]}
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    rig = Rig(tmp_path_factory.mktemp("project"))
    for name, text in FILES.items():
        rig.write(name, text)
    shutil.copy("/bin/cat", rig.folder / "library/binary")  # It answers with its arguments.
    (rig.folder / "bin/getent").chmod(0o755)
    return rig


@pytest.fixture(scope="module")
def ran(project):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ANSIBLE_LIBRARY", str(project.folder / "configured"))
        return project.run(PLAY)


@pytest.mark.parametrize(
    ("task", "said"),
    [
        ("nested", "nested"),
        ("shadowing", "the project"),
        ("legacy", "the project"),
        ("not shadowed", None),
        ("builtin", None),
        ("utils", "module_utils"),
        ("role", "the role"),
        ("collection", "the collection"),
        ("keyword", "the collection"),
        ("redirect", "the collection"),
        ("templated", "nested"),
        ("pairs", "it's $HOME"),
        ("binary", None),
        ("careful script", "True"),
        ("saved on Windows", "marked"),
        ("dash", "dash"),
        ("directory", 4711),
        ("refused parameter", None),
        ("key=value", {"a": "1", "b": "x y", "c": None}),
        ("omit", {"a": None, "b": "1", "c": None}),
        ("defaults", {"a": "task", "b": "default", "c": None}),
        ("group", {"a": "task", "b": "group"}),
        ("environment", "set"),
        ("environment after", None),
        ("use facts", {"a": "{{ 6 * 7 }}", "b": "unset", "c": None}),
        ("async", {"a": "late", "b": None, "c": None}),
    ],
)
def test_the_right_module_runs_with_the_right_arguments(ran, task, said):
    assert (ran.of(task).status, ran.of(task).values.get("said")) == ("ok", said), ran.of(task)


@pytest.mark.parametrize("task", ["wants", "inline"])
def test_a_script_gets_json_if_it_asks(ran, task):
    assert ran.of(task).values["said"]["a"] == [1]


def test_a_loop_travels_in_one_request(ran):
    assert [item.values["said"]["a"] for item in ran.of("loop").items] == ["x", "y"]
    assert any(trip.count("loop") == 2 for trip in ran.trips)


def test_warnings_reach_the_user(ran):
    assert list(ran.of("facts").warnings) == ["look out"]


def test_a_parameter_that_the_module_marks_no_log_is_masked_from_then_on(ran):
    assert "hunter2" not in json.dumps([ran.of("secret").values, ran.of("secret after").shown])


@pytest.mark.parametrize(
    ("task", "message", "remedy"),
    [
        ("timeout", "1 second", ""),
        ("crash", "crashed: ZeroDivisionError", ""),
        ("mute", "exited with status 3, and printed no JSON object: trouble", ""),
        ("library", "No module named 'yaml_of_another_name'", "--module-requirement yaml_of_another_name"),
        ("bindings", "No module named 'seobject'", "python3-policycoreutils"),
        ("refused value", "Could not detect a supported package manager", ""),  # Ansible's own words.
        ("other back end", "Unsupported parameters for (echo) module: name", ""),
        ("unknown parameter", "Unsupported parameters for (echo) module: d", ""),
    ],
)
def test_a_failure_names_its_cause(ran, task, message, remedy):
    assert ran.of(task).status == "failed"
    assert message in ran.of(task).message
    assert remedy in (ran.of(task).remedy or "")


def test_check_mode_predicts_or_says_that_it_cannot(ran, project):
    (diff,) = ran.of("check").diffs
    assert (ran.of("check").status, json.loads(diff["after"])) == ("changed", {"a": 2})
    assert not (project.dir / "written").exists()
    for task in ("check blind", "check script"):
        assert (ran.of(task).status, list(ran.of(task).notes)) == ("skipped", ["cannot predict"])


def test_a_role_for_several_systems_may_have_command_lines_for_windows(tmp_path):
    project = Rig(tmp_path).load(
        """
        - hosts: all
          tasks:
            - {ansible.windows.win_shell: "echo $env:USERPROFILE", when: is_windows}
            - {win_command: "setup.exe /S mode=quiet", when: is_windows}
        """
    )
    assert not project.warnings


def test_on_this_machine_only_kplays_modules_run_where_it_was_started(tmp_path, monkeypatch):
    rig = Rig(tmp_path)
    monkeypatch.chdir(rig.dir)
    rig.write("library/where.py", says("os.getcwd()"))
    rig.write(
        "action_plugins/asks.py",
        """
        from ansible.plugins.action import ActionBase

        class ActionModule(ActionBase):
            def run(self, tmp=None, task_vars=None):
                found = self._execute_module("stat", {"path": "play.yml"}, task_vars=task_vars)
                return {"said": self._low_level_execute_command("pwd")["stdout"], **found}
        """,
    )
    ran = rig.tasks(
        """
        - {name: module, where: , delegate_to: localhost}
        - {name: plugin, asks: , delegate_to: localhost}
        - {name: own, command: pwd, delegate_to: localhost}
        """
    )
    assert ran.of("module").values["said"] == ran.of("plugin").values["said"].strip() == str(tmp_path)
    assert ran.of("plugin").values["stat"]["exists"]
    assert ran.of("own").values["stdout"] == str(rig.dir)
