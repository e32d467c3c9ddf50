"""What kplay promises of an action plugin, beyond what Ansible does."""

import asyncio
import json
import os
from pathlib import Path

import pytest

from runner.model.errors import LoadErrors
from runner.model.events import TaskStarted
from tests.support.ansible import ANSIBLE_PLAYBOOK
from tests.support.rig import Rig

pytestmark = pytest.mark.oracle

RUNS_CODE = """
    import base64, time
    from pathlib import Path
    from ansible.template import trust_as_template
    from ansible.plugins.action import ActionBase

    class ActionModule(ActionBase):
        def run(self, tmp=None, task_vars=None):
            super().run(tmp, task_vars)
            sh = self._low_level_execute_command
            render = lambda text: {"text": self._templar.template(trust_as_template(text))}
            return eval(self._task.args["code"])
"""
TELLS_ITS_PYTHON = """
    import sys, jinja2
    from ansible.module_utils.basic import AnsibleModule
    AnsibleModule({}).exit_json(python=sys.executable)
"""


@pytest.fixture
def rig(tmp_path):
    rig = Rig(tmp_path)
    rig.write("action_plugins/act.py", RUNS_CODE)
    return rig


def play(*tasks, hosts="all", **keywords):
    return json.dumps([{"hosts": hosts, "gather_facts": False, "tasks": tasks, **keywords}])


def act(name, code, **keywords):
    return {"name": name, "act": {"code": code}, **keywords}


def test_the_keywords_reach_a_plugins_steps(rig):
    folder = "self._make_tmp_path()"
    asks_for_ssh = "self._shared_loader_obj.connection_loader.get('ssh', self._play_context)"
    ran = rig.run(
        play(
            act("dry command", "sh('touch {{ dir }}/ran')", check_mode=True),
            act("dry write", "self._transfer_data('{{ dir }}/written', 'x')", check_mode=True),
            act("hidden", "self._display.warning('the word') or sh('echo the word')", no_log=True),
            act("slow", f"sh('echo ' + {folder} + ' > {{{{ dir }}}}/folder; sleep 600')", timeout=3),
            act("stuck", "time.sleep(600)", timeout=1),
            act("crash", "1 / 0"),
            act("no mapping", "None"),
            act("ssh", asks_for_ssh),
            ignore_errors=True,
        )
    )
    for task in ("dry command", "dry write"):
        assert (ran.of(task).status, ran.of(task).notes) == ("skipped", ["cannot predict"])
    assert [path.name for path in rig.dir.iterdir()] == ["folder"]
    assert "the word" not in repr(ran.events)
    assert [ran.of(task).message for task in ("slow", "stuck")] == [
        f"Timed out after {seconds} second(s)." for seconds in (3, 1)
    ]
    assert not os.path.exists((rig.dir / "folder").read_text().strip())
    assert "ZeroDivisionError" in ran.of("crash").message
    assert "gave no mapping" in ran.of("no mapping").message
    assert "opens the connection `ssh`" in ran.of("ssh").message


def test_the_second_interruption_ends_a_plugin_and_removes_its_folder(rig):
    note = rig.dir / "folder"

    def interrupt_twice(event, interruption):
        async def once_it_hangs():
            while not (note.exists() and note.read_text()):  # noqa: ASYNC110
                await asyncio.sleep(0.02)
            interruption.request()
            interruption.request()

        if isinstance(event, TaskStarted):
            waiting.append(asyncio.create_task(once_it_hangs()))

    waiting = []
    code = f"[Path('{note}').write_text(self._make_tmp_path()), time.sleep(600)]"
    ran = rig.run(play(act("hangs", code)), watch=interrupt_twice)
    assert ran.end.exit_code == 130 and "interrupted" in ran.of("hangs").message
    assert not os.path.exists(note.read_text())


def test_a_nodes_text_stays_data(rig):
    rig.write("library/answers.py", "#!/bin/sh\ncat $ANSWER\n")
    answer = {"add_group": "admins", "ansible_facts": {"said": "{{ 6 * 7 }}"}}
    slurp = f"self._execute_module('slurp', dict(src='{rig.write('template', '{{ 2 + 2 }}')}'))"
    ran = rig.run(
        play(
            act("module", "self._execute_module('answers', {})"),
            act("render", "render(task_vars['said'])"),
            act("copied", "render(task_vars.copy()['said'])"),
            act("key", "render(*task_vars['keyed'])", vars={"keyed": "{{ {said: 1} }}"}),
            {"name": "taken", "act": {"code": "render(self._task.args.pop('text'))", "text": "{{ said }}"}},
            act("output", "render(sh('cat $ANSWER')['stdout'])"),
            act("file", f"render(base64.b64decode({slurp}['content']).decode())"),
            {"name": "seen", "debug": {"msg": "{{ [said, 'admins' in groups] }}"}},
            environment={"ANSWER": str(rig.write("answer", json.dumps(answer)))},
        )
    )
    texts = [ran.of(task).values["text"] for task in ("render", "copied", "key", "taken")]
    assert texts == ["{{ 6 * 7 }}"] * 4
    assert ran.of("output").values["text"] == json.dumps(answer)
    assert ran.of("file").values["text"] == "{{ 2 + 2 }}"
    assert ran.of("seen").shown["msg"] == ["{{ 6 * 7 }}", False]


def test_what_needs_ssh_is_refused_before_the_run(rig):
    with pytest.raises(LoadErrors) as refusal:
        rig.load(play({"synchronize": {"src": "a", "dest": "b"}}, {"cisco.ios.ios_facts": None}))
    assert "`ansible.posix.synchronize` needs SSH" in refusal.value.message
    assert "`cisco.ios.ios_facts` needs a connection such as network_cli" in refusal.value.message


def test_a_task_that_may_never_run_only_warns_of_ssh_even_under_strict(offline):
    task = {"ansible.posix.synchronize": {"src": "a", "dest": "b"}, "when": "use_cache"}
    ran = offline.play(play(task, task), "--syntax-check", "--strict")
    assert ran.code == 0 and "needs SSH" in ran.text, ran


def test_on_localhost_a_module_has_ansibles_libraries_whatever_python_the_nodes_have(rig):
    rig.write("library/tell.py", TELLS_ITS_PYTHON)
    rig.write("library/lacks.py", TELLS_ITS_PYTHON.replace("jinja2", "no_such_library"))
    rig.write("group_vars/all.yml", "ansible_python_interpreter: /bin/false")
    ran = rig.run(
        play(
            {"name": "delegated", "tell": None, "delegate_to": "localhost"},
            {"name": "local", "tell": None, "connection": "local"},
            {"name": "lacks", "lacks": None, "connection": "local"},
        )
    )
    (python,) = {Path(ran.of(task).values["python"]) for task in ("delegated", "local")}
    assert python.parent == Path(ANSIBLE_PLAYBOOK).parent
    assert f"`{python} -m pip install no_such_library`" in ran.of("lacks").remedy
