"""What the comparison with Ansible cannot show: nodes, a user who is not root, and kplay's own commands."""

import os

import pytest

from runner.inventory import Inventory
from runner.model.events import Status
from runner.model.hosts import Node
from runner.model.secrets import Secrets
from runner.playbook.vault import encrypt
from runner.project.options import ProjectOptions
from runner.project.project import load_project

LOCAL_PLAY = "- {hosts: localhost, gather_facts: false, tasks: [debug: {msg: '{{ x | default(0) }}'}]}"


def test_a_default_of_become_does_not_stop_a_local_task_of_a_plain_user(rig, monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    rig.write("ansible.cfg", "[privilege_escalation]\nbecome = yes\nbecome_user = nobody")
    ran = rig.tasks("\n- {name: local, command: id -un, delegate_to: localhost}")
    assert ran.of("local").values["stdout"] != "nobody"
    assert ["uses no sudo" in warning for warning in ran.warnings] == [True]


def test_task_timeout_and_no_log_are_defaults(rig):
    rig.write("ansible.cfg", "[defaults]\ntask_timeout = 1\nno_log = true")
    ran = rig.tasks(
        "\n- {name: hidden, debug: {msg: hush}}\n- {name: slow, command: sleep 30, no_log: false}"
    )
    assert "hush" not in repr(ran.of("hidden"))
    assert ran.of("slow").status is Status.FAILED


def test_a_shipped_playbook_keeps_root_and_its_facts(rig):
    rig.write("ansible.cfg", "[defaults]\nremote_user = ubuntu\ngathering = explicit\ntransport = local")
    (play,) = load_project(ProjectOptions(("sysctl",)), Secrets()).plays
    assert (play.vars["ansible_user"], play.gather_facts.keywords.connection) == ("root", None)


@pytest.mark.parametrize(
    ("files", "hosts"),
    [({"prod": "a"}, ["a"]), ({}, []), ({"prod": ""}, []), ({"prod/group_vars/all.yml": "x: 1"}, [])],
    ids=["listed", "missing", "empty", "only variables"],
)
def test_all_never_grows_beyond_the_configured_inventory(rig, files, hosts):
    for name, text in (files | {"ansible.cfg": "[defaults]\ninventory = prod", "inventory": "b"}).items():
        rig.write(name, text)
    inventory = Inventory(rig.load("- hosts: all").sources, [Node("a"), Node("b")])
    assert inventory.groups["all"] == hosts
    assert bool(inventory.warnings) == (not files)


def test_nor_when_the_file_that_names_it_is_not_trusted(rig):
    rig.write("ansible.cfg", "[defaults]\ninventory = prod").parent.chmod(0o777)
    assert Inventory(rig.load("- hosts: all").sources, [Node("a")]).groups["all"] == []


def test_the_header_and_the_report_name_the_config_and_the_inventory(offline):
    offline.write("ansible.cfg", "[defaults]\ninventory = ./envs/prod")
    offline.write("envs/prod", "localhost x=7")
    ran = offline.play(LOCAL_PLAY, "-K", "--report", "report.json")
    assert "config:    ansible.cfg\ninventory: envs/prod\n" in ran.out and "msg: 7" in ran.out, ran
    ran = offline.play(LOCAL_PLAY, "-i", "localhost,", "-o", "json")
    assert (ran.json["run"]["config"], ran.json["run"]["inventory"]) == ("ansible.cfg", ["localhost,"])


def test_a_configured_vault_password_that_cannot_be_had_is_only_a_warning(offline):
    offline.write("ansible.cfg", "[defaults]\nvault_password_file = ~/absent\nask_vault_pass = true")
    offline.write("group_vars/all", encrypt(b"x: 7", "pw"))
    ran = offline.play(LOCAL_PLAY, "--vault-id", offline.write("key", "pw"))
    assert ran.code == 0 and "home/absent" in ran.err and "no terminal" in ran.err, ran


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        (["-i", "node-1"], "`-i node-1,` with a comma"),
        (["-l", "@absent"], "cannot read absent"),
        (["-l", "@/dev/null"], "names no host"),
        (["-c", "winrm"], "`--connection` must be one of"),
        (["--step"], "no --step"),
    ],
)
def test_a_flag_that_cannot_be_followed(offline, flags, complaint):
    ran = offline.play(LOCAL_PLAY, *flags)
    assert ran.code == 1 and complaint in ran.err, ran


def test_a_config_beside_the_playbook_that_is_not_read_is_a_warning(offline):
    offline.write("ansible/ansible.cfg", "[defaults]\ninventory = prod")
    ran = offline("run", offline.write("ansible/site.yml", LOCAL_PLAY), "--syntax-check")
    assert ran.code == 0 and "ansible/ansible.cfg names an inventory, but is not read" in ran.err, ran
