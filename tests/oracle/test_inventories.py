"""Inventory scripts and plugins give kplay the hosts, groups and variables that they give Ansible."""

import json

import pytest

from runner.inventory import load_sources
from runner.model.errors import LoadErrors
from runner.model.secrets import Secrets
from runner.playbook.files import Files
from runner.playbook.vault import encrypt
from tests.oracle.compare import same_on_local_hosts

pytestmark = pytest.mark.oracle

LISTED = {
    "web": {"hosts": ["b", "a"], "vars": {"tier": "web", "ansible_group_priority": 5}},
    "zed": {"hosts": ["a"], "vars": {"tier": "zed"}},
    "site": {"children": ["web"], "vars": {"greeting": "hello {{ inventory_hostname }}"}},
    "_meta": {"hostvars": {"a": {"zone": "east", "raw": {"__ansible_unsafe": "{{ 6 * 7 }}"}}}},
}
CSV_PLUGIN = """
    from ansible.plugins.inventory import BaseInventoryPlugin

    class InventoryModule(BaseInventoryPlugin):
        def verify_file(self, path):
            return path.endswith(".csv")

        def parse(self, inventory, loader, path, cache=True):
            for line in open(path):
                name, zone = line.strip().split(",")
                inventory.add_host(name)
                inventory.set_variable(name, "zone", zone)
"""


def test_every_kind_of_source_in_one_folder(tmp_path):
    play = """
        - hosts: all
          tasks:
            - debug:
                msg: "{{ [groups, group_names, inventory_file, tier | default(0), greeting | default(0)] }}"
            - debug: {msg: "{{ [raw | default(0), zone | default(0), label | default(0), racked] }}"}
    """
    constructed = """
        plugin: constructed
        use_vars_plugins: true
        use_extra_vars: true
        compose: {label: "zone ~ rack ~ suffix"}
        groups: {racked: "rack == 7 and 'web' in group_names"}
        keyed_groups: [{key: zone, prefix: zone, parent_group: zones}]
    """
    files = {
        "ansible.cfg": "[defaults]\ninventory = hosts\ngathering = explicit\nvault_password_file = key\n"
        "inventory_plugins = own\n[inventory]\nenable_plugins = table, script, auto, yaml, ini, toml",
        "key": "pw",
        "own/table.py": CSV_PLUGIN,
        "play.yml": play,
        "hosts/1-static.yml": "all: {vars: {ansible_connection: local, racked: no}, hosts: {s: }, stray: 1}",
        "hosts/2-script": f"#!/bin/sh\necho '{json.dumps(LISTED)}'\n",
        "hosts/3.toml": "[db.hosts]\nt = {zone = 'west'}\n",
        "hosts/4.csv": "c,east\n",
        "hosts/5-constructed.yml": constructed,
        "hosts/6-later.ini": "[web]\nb zone=north\n",
        "hosts/main.tf": 'resource "a" "b" {\n}\n',
        "hosts/group_vars/web.yml": encrypt(b"rack: 7", "pw"),
        "hosts/group_vars/racked.yml": "racked: yes",
    }
    ours = same_on_local_hosts(tmp_path, files, "-e", "suffix=x")
    assert sorted(ours.recap) == ["a", "b", "c", "s", "t"]


def test_a_source_that_fails_is_an_error_that_says_why(tmp_path):
    failing = {
        "1.sh": ("#!/bin/sh\necho 'no state file' >&2; exit 3", "exit code 3", "no state file"),
        "2.sh": ("#!/bin/sh\necho '[web]'", "script failed for", "ansible-inventory -i"),
        "3.yml": ("plugin: acme.cloud.vms", "no inventory plugin", "collection install acme.cloud"),
    }
    for name, (text, *_) in failing.items():
        (tmp_path / name).write_text(text)
        (tmp_path / name).chmod(0o755)
    with pytest.raises(LoadErrors) as caught:
        load_sources([tmp_path], Files(Secrets()))
    for error, (_, message, remedy) in zip(caught.value.errors, failing.values(), strict=True):
        assert message in error.message and remedy in error.remedy
