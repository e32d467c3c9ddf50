"""What kplay says of a module that nothing supplies, and when that stops a run."""

import pytest

from runner.model.errors import KplayError

PLAYS = """
- hosts: localhost
  gather_facts: false
  tasks:
    - {debug: {msg: ran}, tags: wanted}
    - {acme.disks.format: , tags: disks}
    - {include_tasks: more.yml, tags: disks}
"""


def errors(rig, tasks):
    with pytest.raises(KplayError) as refusal:
        rig.load("- hosts: all\n  tasks:" + "".join(f"\n  - {task}" for task in tasks))
    return [f"{error.message} {error.remedy}" for error in refusal.value.errors]


def test_without_ansible_the_error_gives_the_command(rig):
    builtin, collection, parameter = errors(
        rig, ["git: ", "community.general.parted: ", "openssh_keypair: {path: a, passphrase: b}"]
    )
    assert "`pip install 'kplay[ansible]'`" in builtin
    assert "'kplay[ansible]' && ansible-galaxy collection install community.general`" in collection
    assert "'kplay[ansible]' && ansible-galaxy collection install community.crypto`" in parameter


@pytest.mark.oracle
def test_with_ansible_the_error_says_what_is_lacking(rig):
    rig.write(
        "collections/ansible_collections/my/own/meta/runtime.yml",
        """
        plugin_routing:
          modules:
            moved: {redirect: acme.disks.format}
            gone: {tombstone: {removal_version: 2.0.0, warning_text: Use tape.}}
        """,
    )
    tasks = {
        "acme.disks.format: ": "Run `ansible-galaxy collection install acme.disks`",
        "my.own.moved: ": "which is now `acme.disks.format`",
        "my.own.gone: ": "Use tape.",
        "my.own.other: ": "The installed my.own lacks it",
        "{format: , collections: [acme.disks]}": "`ansible-galaxy collection install acme.disks`",
        "file: {pth: a}": "did you mean `path`?",
        "file: {path: a, state: drectory}": "did you mean `directory`?",
    }
    for said, expected in zip(errors(rig, tasks), tasks.values(), strict=True):
        assert expected in said


@pytest.mark.parametrize(
    ("flags", "code"), [((), 1), (("-t", "disks"), 1), (("-t", "wanted"), 0), (("--skip-tags", "disks"), 0)]
)
def test_it_is_a_warning_in_a_task_that_the_tags_leave_out(offline, flags, code):
    offline.write("more.yml", "- acme.disks.wipe:")
    ran = offline.play(PLAYS, *flags)
    assert (ran.code, bool(ran.recap)) == (code, not code), ran
    assert "no module `acme.disks.format`" in ran.text
