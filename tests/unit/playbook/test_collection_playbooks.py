"""Playbooks and roles that are found by the name of their collection."""

import pytest

from runner.model.errors import LoadErrors
from runner.playbook.steps import tasks_of

HOME = "collections/ansible_collections/my/own"


@pytest.fixture
def collection(rig):
    rig.write(f"{HOME}/playbooks/site.yml", "- {name: site, hosts: all, roles: [base]}")
    rig.write(f"{HOME}/playbooks/more/reset.yaml", "- {name: reset, hosts: all, roles: [my.own.base]}")
    rig.write(f"{HOME}/roles/base/tasks/main.yml", "- ping:")


@pytest.mark.parametrize(
    ("name", "title"), [("my.own.site", "site"), ("my.own.site.yml", "site"), ("my.own.more.reset", "reset")]
)
def test_an_import_finds_the_playbook_and_its_collections_roles(rig, collection, name, title):
    [play] = rig.load(f"- import_playbook: {name}").plays
    assert (play.name, play.roles[0].role.full_name) == (title, "my.own.base")


def test_a_file_of_that_name_comes_first(rig, collection):
    rig.write("my.own.site.yml", "- {name: file, hosts: all}")
    assert rig.load("- import_playbook: my.own.site.yml").plays[0].name == "file"


def test_the_command_line_takes_the_name(offline):
    offline.write(f"{HOME}/playbooks/site.yml", "- {hosts: all, tasks: [{name: found, ping: }]}")
    ran = offline("run", "my.own.site", "--list-tasks")
    assert (ran.code, "found" in ran.out) == (0, True), ran


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("my.own.sit", "my.own has no playbook `sit`; did you mean `site`?"),
        ("my.other.site", "the collection my.other is not installed"),
        ("site.prod.yml", "site.prod.yml`"),
    ],
)
def test_what_is_missing_is_named(rig, collection, name, said):
    with pytest.raises(LoadErrors) as raised:
        rig.load(f"- import_playbook: {name}")
    assert said in raised.value.errors[0].message


@pytest.mark.oracle
def test_a_collection_may_be_installed_beside_ansible(rig, monkeypatch):
    home = "site-packages/ansible_collections/my/own"
    rig.write(f"{home}/playbooks/site.yml", "- {hosts: all, tasks: [mine: ]}")
    rig.write(f"{home}/plugins/modules/mine.sh", "#!/bin/sh")
    rig.write(f"{home}/roles/base/tasks/main.yml", "- import_role: {name: sibling}")
    rig.write(f"{home}/roles/sibling/tasks/main.yml", "- mine:")
    monkeypatch.setenv("PYTHONPATH", str(rig.folder / "site-packages"))
    project = rig.load("[{hosts: all, roles: [my.own.base]}, {import_playbook: my.own.site}]")
    last_tasks = [list(tasks_of(play.steps))[-1] for play in project.plays]
    assert [project.registry.module_of(task) for task in last_tasks] == ["my.own.mine"] * 2
