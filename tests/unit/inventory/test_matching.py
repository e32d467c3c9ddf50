"""Which node each listed host stands for, and what becomes of the hosts that stand for none."""

import asyncio

import pytest

from runner.cluster_access import select
from runner.inventory import Inventory
from runner.inventory.no_match import no_node_error
from runner.model.errors import KplayError
from runner.model.events import Status
from runner.model.hosts import Node
from tests.unit.inventory.inventories import names, sources_in


def node(name, *addresses, **labels):
    kinds = ("InternalIP", "ExternalIP", "InternalDNS")
    listed = [{"type": kind, "address": address} for kind, address in zip(kinds, addresses, strict=False)]
    return Node(name, f"uid-{name}", labels, addresses=listed)


NODES = [
    node("cp", "10.0.0.1", "203.0.113.9", "ip-1.internal", tier="top"),
    node("web.prod.example", "10.0.0.2", "203.0.113.9"),
    node("db.east", "fd00::3"),
    node("db.west", "127.0.0.1"),
]


@pytest.fixture
def listing(tmp_path):
    return lambda text, **more: Inventory(sources_in(tmp_path, {"inventory/hosts": text, **more}), NODES)


@pytest.fixture
def run(rig, monkeypatch):
    monkeypatch.chdir(rig.folder)

    def run(hosts, playbook):
        rig.write("inventory/hosts", hosts)
        project = rig.load(playbook)
        inventory = Inventory(project.sources, NODES)
        return asyncio.run(rig.execute(project, inventory, select(inventory, None).hosts))

    return run


@pytest.mark.parametrize(
    ("line", "expected", "by"),
    [
        ("CP", "cp", "name"),
        ("10.0.0.2", "web.prod.example", "address 10.0.0.2"),
        ("10.0.0.2:2222", "web.prod.example", "address 10.0.0.2"),
        ("FD00:0::3", "db.east", "address FD00:0::3"),
        ("IP-1.internal.", "cp", "address IP-1.internal."),
        ("m1 ansible_host=10.0.0.1", "cp", "address 10.0.0.1"),
        ("m1 ansible_ssh_host=10.0.0.1", "cp", "address 10.0.0.1"),
        ("m1 ansible_host=db.west", "db.west", "address db.west"),
        ("web ansible_host=10.0.0.1", "cp", "address 10.0.0.1"),
        ("Web ansible_host=198.51.100.1", "web.prod.example", "short name"),
        ("pi@10.0.0.1", "cp", "address pi@10.0.0.1"),
        ("cp.lan", "cp", "short name"),
        ("m1 ansible_host=cp.lan", "cp", "short name"),
        ("web.staging.example", None, None),
        ("m1 ansible_host=127.0.0.1", None, None),
        ("10.0.0.20", None, None),
    ],
)
def test_a_host_finds_its_node_and_keeps_its_name(listing, line, expected, by):
    inventory = listing(line)
    (name,) = inventory.names
    variables = inventory.variables(inventory.host(name))
    assert (variables.get("kplay_node", {}).get("name"), inventory.matched_by.get(name)) == (expected, by)
    assert line.startswith(variables["inventory_hostname"])
    assert names(inventory.match(name)) == [name] * bool(expected)


@pytest.mark.parametrize("line", ["db", "m ansible_host=203.0.113.9", "10.0.0.1 ansible_host=10.0.0.2"])
def test_an_ambiguous_host_is_an_error(listing, line):
    with pytest.raises(KplayError, match=r"is ambiguous: it matches \S+ by .* and \S+ by") as caught:
        listing(f"# Hosts.\n{line}")
    assert caught.value.position.line == 2


def test_a_name_outranks_an_address_with_a_warning(listing):
    inventory = listing("cp ansible_host=10.0.0.2")
    assert inventory.hosts["cp"].node.name == "cp"
    assert "is web.prod.example's" in inventory.warnings[0].message


def test_a_host_has_its_nodes_labels_and_answers_to_its_name(listing):
    inventory = listing("m1 ansible_host=10.0.0.1", **{"inventory/labels.yml": "groups: {top: tier=top}"})
    assert inventory.groups["all"] == ["m1", "web.prod.example", "db.east", "db.west"]
    assert [names(inventory.limit(text).hosts) for text in ("top", "tier=top", "cp")] == [["m1"]] * 3
    assert "m1" not in names(inventory.limit("!cp").hosts)
    assert inventory.delegate("cp") is inventory.delegate("10.0.0.1") is inventory.hosts["m1"]


def test_add_host_matches_as_a_file_does_and_outlives_a_refresh(listing):
    inventory = listing("web", **{"inventory/group_vars/new": "ansible_host: 10.0.0.1"})
    assert [inventory.add_host("m1", ["new"], {"x": 1}) for _ in range(2)] == [True, False]
    assert inventory.add_host("nas", [], {}) and not inventory.add_host("web", [], {})
    inventory.refresh(NODES)
    assert (inventory.hosts["m1"].node.name, list(inventory.off_cluster)) == ("cp", ["nas"])
    assert (inventory.groups["new"], inventory.groups["ungrouped"]) == (["m1"], ["web", "nas"])
    assert list(inventory.sources.hosts) == ["web"]


@pytest.mark.parametrize(
    ("hosts", "pattern", "why"),
    [
        ("[k3s]\nm ansible_host=192.0.2.1", "k3s", "They are m (192.0.2.1); the nodes are cp (10.0.0.1), "),
        ("[workers]\ncp", "worker", "no group, host or label `worker` in "),
        ("cp\n[agents]", "agents", "the group `agents` is empty"),
        ("# Nobody yet.", "all", "lists no host"),
        ("cp", "all", "which leaves out cp"),
    ],
)
def test_the_error_says_why_nothing_matches(listing, hosts, pattern, why):
    assert why in no_node_error(listing(hosts), "it", [pattern]).message


def test_a_host_that_is_no_node_has_variables_and_runs_nothing(run, rig):
    hosts = "m1 ip=10.0.0.1\n[nas]\nnas1 export=/tank\n[all:vars]\nansible_host={{ ip }}"
    ran = run(
        hosts,
        """
        - hosts: all
          gather_facts: false
          tasks:
            - {set_fact: {size: 4}, delegate_to: nas1, delegate_facts: true}
            - assert:
                that:
                  - ansible_play_hosts_all == ['m1'] and kplay_node.name == 'cp'
                  - groups.all == hostvars | list == query('inventory_hostnames', 'all') == ['m1', 'nas1']
                  - hostvars.nas1.export == '/tank' and hostvars.nas1.size == 4
            - {name: there, command: "touch {{ dir }}/ran", delegate_to: nas1}
        - {hosts: nas, tasks: [command: "touch {{ dir }}/ran"]}
        """,
    )
    assert [event.outcome.status for event in ran.results("m1")] == [Status.OK, Status.OK, Status.UNREACHABLE]
    assert "cannot delegate to `nas1`, which is no node" in ran.of("there", "m1").values["msg"]
    assert (list(ran.end.hosts), list(rig.dir.iterdir())) == (["m1"], [])
    assert "no node of the cluster: nas1" in ran.warnings[0]


def test_two_hosts_may_share_a_node_but_not_in_one_play(run):
    hosts, play = (
        "etcd1 ansible_host=cp\nm1 ansible_host=cp",
        "- {hosts: %s, gather_facts: no, tasks: [ping: ]}\n",
    )
    ran = run(hosts, play % "etcd1" + play % "m1")
    assert ran.steps("etcd1") == ran.steps("m1") == ["ping: ok"]
    with pytest.raises(KplayError, match="two hosts on the node cp: `etcd1` and `m1`"):
        run(hosts, play % "etcd1" + play % "all")
