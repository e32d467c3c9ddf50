"""Which of the hosts that `add_host` brings take part in later plays."""

import asyncio

import pytest

from runner.inventory import Inventory
from runner.model.hosts import Node

PLAYBOOK = """
    - hosts: a
      gather_facts: false
      tasks:
        - add_host: {name: "{{ item }}", groups: added}
          loop: [A.example.com, 10.0.0.2, nas]
    - hosts: added
      gather_facts: false
      tasks:
        - {name: who, debug: {var: groups.added}}
"""


@pytest.mark.parametrize(
    ("selected", "limit", "running"),
    [("ab", None, ["A.example.com", "10.0.0.2"]), ("a", None, ["A.example.com"]), ("a", "a,!added", [])],
)
def test_an_added_host_is_a_node_within_the_runs_selection(rig, selected, limit, running):
    project = rig.load(PLAYBOOK)
    nodes = [Node("a", "uid-a"), Node("b", "uid-b", addresses=[{"address": "10.0.0.2"}])]
    inventory = Inventory(project.sources, nodes)
    hosts = [inventory.hosts[name] for name in selected]
    ran = asyncio.run(rig.execute(project, inventory, hosts, limit=limit))
    assert set(ran.end.hosts) == {"a", *running}
    for name in running:
        assert ran.of("who", name).shown["groups.added"] == ["A.example.com", "10.0.0.2", "nas"]
    assert "no task runs on the added host `nas`, which is no node of the cluster" in ran.warnings
