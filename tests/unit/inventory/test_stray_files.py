"""What lies in and among inventories without being one."""

import pytest

from runner.inventory import Inventory, load_sources
from runner.model.errors import LoadErrors
from runner.model.secrets import Secrets
from runner.playbook.files import Files
from tests.unit.inventory.inventories import nodes_with, sources_in

STRAY = {
    "README": "These are our hosts.",
    "admin.conf": "apiVersion: v1\ncontexts: []\nkind: Config",
    "helper": "#!/bin/sh\nexit 1",
    "key.pem": "-----BEGIN KEY-----\nabc",
    "main.tf": 'resource "a" "b" {\n}',
    "patch.yml": "apiVersion: v1\nkind: Pod\nmetadata: {name: a}",
    "requirements.yml": "---\n# Roles.\n- src: a",
}


def test_a_stray_file_in_a_folder_is_a_warning_and_adds_nothing(tmp_path):
    files = STRAY | {"hosts.prod": "[web]\na", "Staging": "#!ini\n[web]\nb"}
    inventory = Inventory(
        sources_in(tmp_path, {f"inventory/{name}": text for name, text in files.items()}), nodes_with("abc")
    )
    assert inventory.groups == {"all": ["b", "a"], "ungrouped": [], "web": ["b", "a"]}
    for name, warning in zip(STRAY, inventory.warnings, strict=True):
        assert f"{name} is not read" in warning.message


def test_all_does_not_grow_because_a_file_was_passed_over(tmp_path):
    sources = sources_in(tmp_path, {"inventory/hosts.prod": "[web servers]\na"})
    assert Inventory(sources, nodes_with("ab")).groups["all"] == []


@pytest.mark.parametrize(
    ("mode", "why"), [(0o644, "not executable"), (0o755, "needs Ansible's inventory scr")]
)
def test_a_script_that_cannot_run_is_an_error(tmp_path, mode, why):
    (script := tmp_path / "hosts.py").write_text("#!/usr/bin/env python3\nimport json")
    script.chmod(mode)
    with pytest.raises(LoadErrors, match=why):
        load_sources([script], Files(Secrets()))


def test_a_stray_key_in_ansibles_format_is_a_warning_unless_it_might_select(tmp_path):
    sources = sources_in(tmp_path, {"inventory/h.yml": "token: hush\nweb: {hosts: {a: }, var: {x: hush}}"})
    assert sources.groups["web"].hosts == {"a": None}
    assert ["`token` is no group" in each.message for each in sources.warnings] == [True, False]
    assert "did you mean `vars`" in sources.warnings[1].message
    with pytest.raises(LoadErrors, match="did you mean `selector`"):
        sources_in(tmp_path, {"inventory/h.yml": "web: {selecter: a=b}"})


def test_an_empty_yaml_inventory_is_a_warning(tmp_path):
    (warning,) = sources_in(tmp_path, {"inventory/hosts.yml": "---\n"}).warnings
    assert "is empty, so `all` is every node" in warning.message


def test_a_comment_that_becomes_part_of_a_value_is_a_warning(tmp_path):
    text = "[all:vars]\na=x # why\nb=5 # why\nc='x # y'\nd=x #fff"
    sources = sources_in(tmp_path, {"inventory/hosts": text})
    assert sources.groups["all"].variables == {"a": "x # why", "b": 5, "c": "x # y", "d": "x #fff"}
    assert ["are part of `a`" in warning.message for warning in sources.warnings] == [True]
