"""Which Ansible kplay finds, and what it says where there is none."""

import subprocess
import sys
from pathlib import Path

import pytest

from runner.ansible import installation
from runner.ansible.client import Bridge
from runner.ansible.errors import NoAnsible
from runner.ansible.installation import find_installation
from tests.support.ansible import ANSIBLE_PLAYBOOK

ENTRY_POINT = "\nfrom ansible.cli.playbook import main\nmain()\n"


@pytest.fixture
def on_path(tmp_path, monkeypatch):
    """kplay is installed without the extra, and PATH has only what the test writes."""
    monkeypatch.delenv("KPLAY_ANSIBLE")
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(installation, "_own_version", lambda: None)

    def write(text):
        (program := tmp_path / "ansible-playbook").write_text(text)
        program.chmod(0o755)

    return write


@pytest.mark.parametrize(
    ("shebang", "python"),
    [
        (
            "#!/home/me/.local/pipx/venvs/ansible/bin/python",
            ["/home/me/.local/pipx/venvs/ansible/bin/python"],
        ),
        ("#! /usr/bin/python3.12 -sP", ["/usr/bin/python3.12", "-sP"]),
        ("#!/usr/bin/env python3", ["python3"]),
        ("#!/usr/bin/env -S python3 -I", ["python3", "-I"]),
    ],
)
def test_the_python_of_ansible_playbook_is_taken(on_path, shebang, python):
    on_path(shebang + ENTRY_POINT)
    assert find_installation().python == python


@pytest.mark.parametrize(("own", "python"), [("2.19.0", sys.executable), ("2.18.9", "/other/python")])
def test_the_extra_comes_first_if_it_is_recent(on_path, monkeypatch, own, python):
    on_path("#!/other/python" + ENTRY_POINT)
    monkeypatch.setattr(installation, "_own_version", lambda: own)
    assert find_installation().python == [python]


@pytest.mark.oracle
@pytest.mark.parametrize(
    "wrapper",
    [
        '#!/bin/sh\nANSIBLE_COLLECTIONS_PATH={folder} exec {real} "$@"',
        "#!{python} -S\nimport os, sys\n"
        "os.execve('{real}', sys.argv, os.environ | dict(ANSIBLE_COLLECTIONS_PATH='{folder}'))",
    ],
    ids=["shell", "python"],
)
def test_a_wrapper_is_asked_for_its_python_and_its_collections(on_path, tmp_path, wrapper):
    (tmp_path / "ansible_collections/my/own").mkdir(parents=True)
    on_path(wrapper.format(folder=tmp_path, real=ANSIBLE_PLAYBOOK, python=sys.executable))
    bridge = Bridge()
    assert Path(bridge.about().python).parent == Path(ANSIBLE_PLAYBOOK).parent
    assert bridge.call("names.collection_folder", {"name": "my.own"})


@pytest.mark.parametrize(
    ("program", "message"),
    [
        (
            "#!/bin/sh\necho 'ansible-playbook [core 2.14.18]'",
            "has ansible-core 2.14.18, and kplay needs 2.19",
        ),
        ("#!/bin/sh\necho 'ansible-playbook 2.9.6'", "has ansible-core 2.9.6"),
        ("#!/bin/sh\necho 'pyenv: no such command' >&2; exit 127", "pyenv: no such command"),
        ("#!/removed/python3" + ENTRY_POINT, "cannot run /removed/python3"),
        (f"#!{sys.executable} -S" + ENTRY_POINT, "No module named 'ansible'"),
    ],
)
def test_an_installation_that_will_not_do_is_explained(on_path, program, message):
    on_path(program)
    with pytest.raises(NoAnsible, match=message):
        Bridge().about()


@pytest.mark.parametrize(
    ("task", "command"),
    [
        ("debug: {msg: '{{ 1 | rekey_by }}'}", "`pip install 'kplay[ansible]'`"),
        ("debug: {msg: '{{ 1 is my.own.odd }}'}", "&& ansible-galaxy collection install my.own`"),
        ("debug: {msg: \"{{ q('my.own.thing') }}\"}", "&& ansible-galaxy collection install my.own`"),
    ],
)
def test_without_any_the_error_gives_the_command(on_path, rig, task, command):
    (warning,) = rig.load(f"- hosts: all\n  tasks:\n    - {task}").warnings
    assert command in warning.remedy


def test_kplays_own_modules_and_filters_do_not_even_look_for_ansible(offline):
    offline.write(
        "filter_plugins/unused.py", "class FilterModule:\n  def filters(self): return {'mine': max}"
    )
    offline.write("group_vars/all.yml", "word: \"{{ lookup('env', 'HOME') | ansible.builtin.basename }}\"")
    offline.write(
        "play.yml",
        """
        - hosts: localhost
          collections: [community.general]
          tasks:
            - copy: {dest: out, content: "{{ {'a': word} | community.general.json_query('a') }}"}
              when: word is string
              with_items: [1]
        """,
    )
    program = "from runner.cli import main; import atexit, sys; atexit.register(print, sys.modules); main()"
    ran = subprocess.run(
        [sys.executable, "-c", program, "run", "play.yml"],
        cwd=offline.folder,
        env=offline.env | {"KPLAY_ANSIBLE": ""},
        capture_output=True,
        text=True,
        check=True,
    )
    assert "changed=1" in ran.stdout
    assert "'runner.ansible.client'" in ran.stdout
    assert "'runner.ansible.installation'" not in ran.stdout
