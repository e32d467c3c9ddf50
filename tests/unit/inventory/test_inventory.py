from pathlib import Path

import pytest

from runner.inventory import Inventory, load_sources
from runner.model.errors import KplayError, LoadErrors
from runner.model.secrets import Secrets
from runner.model.source import is_template
from runner.playbook.files import Files
from runner.playbook.vault import encrypt
from tests.unit.inventory.inventories import inventory_in, names, nodes_with, sources_in

ROLE = "node-role.kubernetes.io/"
ZONE = "topology.kubernetes.io/zone"


def test_the_shipped_inventory():
    sources = load_sources([Path(__file__).parents[3] / "inventory"], Files(Secrets()))
    nodes = {
        "a": {ROLE + "storage": ""},
        "b": {"storage": ""},
        "c": {"storage": "false"},
        "d": {ZONE: "eu-1a"},
    }
    inventory = Inventory(sources, nodes_with(nodes))
    assert names(inventory.limit("storage").hosts) == ["a", "b"]
    assert inventory.group_names(inventory.hosts["d"]) == ["zone_eu_1a", "zones"]
    assert inventory.groups["ungrouped"] == ["c"]
    assert inventory.warnings == []


def test_groups_by_label(tmp_path):
    text = f"""
        context: prod
        groups:
          short: disk=ssd
          labels: {{matchLabels: {{fast: true, cpus: 8}}}}
          big:
            selector:
              matchExpressions:
                - {{key: cpus, operator: Gt, values: [8]}}
                - {{key: fast, operator: DoesNotExist}}
          parent: {{children: [big, worker], hosts: [c]}}
        keyed_groups:
          - {{key: {ZONE}, default_value: none}}
    """
    nodes = {
        "a": {"disk": "ssd", "fast": "true", "cpus": "8", ROLE + "worker": ""},
        "b": {"cpus": "16", ZONE: "x"},
        "c": {},
    }
    assert sources_in(tmp_path, {"inventory/groups.yml": text}).context == "prod"
    assert inventory_in(tmp_path, {}, nodes).groups == {
        "all": ["a", "b", "c"],
        "ungrouped": [],
        "short": ["a"],
        "labels": ["a"],
        "big": ["b"],
        "parent": ["c", "b", "a"],
        "worker": ["a"],
        "zone_none": ["a", "c"],
        "zone_x": ["b"],
    }


def test_an_inventory_that_defines_a_group_overrides_the_role(tmp_path):
    nodes = {"a": {ROLE + "worker": ""}, "b": {"pool": "w"}}
    assert inventory_in(tmp_path, {"inventory/g.yml": "groups: {worker: pool=w}"}, nodes).groups[
        "worker"
    ] == ["b"]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff[web]\r\nn[08:10:2]:22 # two\r\n[site:children]\r\nweb\r\n[site:vars]\r\nx=1\r\n",
        "# note\r[web]\rn[08:10:2]:22\r[site:children]\rweb\r[site:vars]\rx=1\r",
        "# note\nsite:\n  vars: {x: 1}\n  children:\n    web:\n      hosts:\n        n[08:10:2]:22:\n",
    ],
    ids=["ini", "ini with bare carriage returns", "yaml"],
)
def test_a_static_inventory_holds_only_the_nodes_that_it_lists(tmp_path, text):
    inventory = inventory_in(tmp_path, {"inventory/hosts": text}, ["n08", "n09", "n10"])
    assert names(inventory.match("all")) == inventory.groups["site"] == ["n08", "n10"]
    assert inventory.variables(inventory.hosts["n10"]).items() >= {"x": 1, "ansible_port": 22}.items()
    assert inventory.host("n09").node.uid == "uid-n09"


def test_ini_values_are_python_literals(tmp_path):
    text = "a n=1 s='x y' t=True u=true m=0644\n[all:vars]\nl = [1, '{{ n }}']\nq='1'\nw=a # b"
    inventory = inventory_in(tmp_path, {"inventory/hosts.ini": text}, "a")
    variables = inventory.variables(inventory.hosts["a"])
    assert [variables[name] for name in "nstumlqw"] == [
        1,
        "x y",
        True,
        "true",
        "0644",
        [1, "{{ n }}"],
        "1",
        "a # b",
    ]
    assert is_template(variables["l"][1])


def test_a_listed_host_that_is_no_node_is_named_and_never_becomes_local(tmp_path):
    files = {
        "inventory/hosts": "[web]\nnode-1\nnode2\n[here]\nbox\n",
        "inventory/group_vars/here": "ansible_connection: local",
    }
    inventory = inventory_in(tmp_path, files, ["node-1", "node-2"])
    assert {name: bool(host.node) for name, host in inventory.hosts.items()} == {"node-1": True, "box": False}
    (warning,) = inventory.warnings
    assert "node2; did you mean `node-2`" in warning.message
    assert warning.position.line == 3
    assert inventory.limit("node2").hosts == []
    assert names(inventory.match("web")) == ["node-1"]
    assert inventory.groups["web"] == ["node-1", "node2"]
    assert "ansible_connection" not in inventory.variables(inventory.host("node2"))


def test_a_list_of_hosts_in_place_of_a_file():
    inventory = Inventory(load_sources([Path("b,localhost")], Files(Secrets())), nodes_with("ab"))
    assert [(host.name, bool(host.node)) for host in inventory.match("all")] == [
        ("b", True),
        ("localhost", False),
    ]


@pytest.mark.parametrize(
    ("text", "needed"), [("a ansible_connection=local", False), ("a", True), ("groups: {}", True)]
)
def test_only_a_wholly_local_inventory_needs_no_cluster(tmp_path, text, needed):
    inventory = inventory_in(tmp_path, {"inventory/hosts": text}, [])
    assert (inventory.needs_cluster, inventory.warnings) == (needed, [])


LAYERS = {
    "inventory/0.yml": "vars: {{x: {}}}",
    "inventory/1.yml": "groups: {{z_parent: {{vars: {{x: {}}}}}}}",
    "inventory/2.yml": "groups: {{b: {{vars: {{x: {}}}}}}}",
    "inventory/3.yml": "groups: {{c: {{vars: {{x: {}}}}}}}",
    "inventory/4.yml": "groups: {{a: {{vars: {{x: {}, ansible_group_priority: 2}}}}}}",
    "inventory/group_vars/all.yml": "x: {}",
    "playbook/group_vars/all/main.yml": "x: {}",
    "inventory/group_vars/c.yml": "x: {}",
    "playbook/group_vars/z_parent.yml": "x: {}",
    "inventory/5.ini": "n.example x={}",
    "inventory/host_vars/n.example": "x: {}",
    "playbook/host_vars/n.example.yml": "x: {}",
}


def test_each_layer_of_variables_beats_those_before_it(tmp_path):
    groups = "groups: {a: k, b: k, c: k, z_parent: {children: [a, b, c]}}"
    sources_in(tmp_path, {"inventory/groups.yml": groups})
    for number, (name, text) in enumerate(LAYERS.items()):
        inventory = inventory_in(tmp_path, {name: text.format(number)}, {"n.example": {"k": ""}})
        assert inventory.variables(inventory.hosts["n.example"])["x"] == number, name
    assert inventory.variables(inventory.hosts["n.example"], tmp_path / "other")["x"] == len(LAYERS) - 2


def test_node_text_is_data_and_localhost_is_implicit(tmp_path):
    inventory = inventory_in(
        tmp_path, {"playbook/group_vars/all.yml": "x: 1"}, {"n.example": {"k": "{{ 1 }}"}}
    )
    variables = inventory.variables(inventory.hosts["n.example"])
    assert variables["inventory_hostname_short"] == "n"
    assert type(variables["kplay_node"]["labels"]["k"]) is str
    local = inventory.host("127.0.0.1")
    assert inventory.match("localhost") == [local]
    assert inventory.groups["all"] == ["n.example"]
    assert (
        inventory.variables(local).items()
        >= {"x": 1, "group_names": [], "ansible_connection": "local"}.items()
    )


def test_add_to_group_brings_the_groups_variables(tmp_path):
    inventory = inventory_in(tmp_path, {"playbook/group_vars/linux.yml": "x: 1"}, "ab")
    host = inventory.hosts["a"]
    assert "x" not in inventory.variables(host)
    assert [inventory.add_to_group(host, "debian", ["linux"]) for _ in range(2)] == [True, False]
    assert inventory.variables(host).items() >= {"x": 1, "group_names": ["debian", "linux"]}.items()
    assert (inventory.groups["linux"], inventory.groups["ungrouped"]) == (["a"], ["b"])
    with pytest.raises(KplayError, match="contain itself"):
        inventory.add_to_group(host, "linux", ["debian"])


def test_a_locked_vault_stops_only_the_hosts_that_need_it(tmp_path):
    inventory = inventory_in(tmp_path, {"inventory/host_vars/a.yml": encrypt(b"x: 1", "pw")}, "ab")
    assert inventory.variables(inventory.hosts["b"])["inventory_hostname"] == "b"
    with pytest.raises(KplayError, match="no password"):
        inventory.variables(inventory.hosts["a"])


def test_what_has_no_effect_is_a_warning(tmp_path):
    files = {
        "inventory/g.yml": "groups: {web: a, site: {children: [wbe, webb]}}",
        "inventory/group_vars/all/a.yml": "x: 1",
        "inventory/group_vars/all.yml": "x: 2",
    }
    shadowed, _, misspelt = (warning.message for warning in inventory_in(tmp_path, files, "a").warnings)
    assert "all.yml is not read" in shadowed
    assert "did you mean `web`" in misspelt


MISTAKES = [
    ("groups: {a: {selecter: x}}", "did you mean `selector`"),
    ("groups: {}\ncontxt: prod", "did you mean `context`"),
    ("contxt: prod", "`contxt` must hold a mapping"),
    ("groups: {a: {selector: }}", "needs a label selector"),
    ("groups: {a: {matchLabels: {}}}", "would match every node"),
    ("groups: {a: {matchLabels: {v: 1.10}}}", "`v` needs text"),
    ("groups: {a: 'x in y'}", "bad label selector"),
    ("groups: {a: {matchExpressions: [{key: k, operator: Notin}]}}", "did you mean `NotIn`"),
    ("groups: {a: {matchExpressions: [{key: k, operator: In}]}}", "at least one value"),
    ("groups: {all: x=y}", "cannot have a selector"),
    ("keyed_groups: [{prefix: z}]", "need one `key`"),
    ("plugin: aws_ec2", "needs Ansible's inventory plugins"),
    ("groups: {a: {children: [b]}, b: {children: [a]}}", "contain each other"),
    ("[web:var]\nx=1", "did you mean `vars`"),
    ("[web servers]", "not a section header"),
    ("n1 port", "expected `name=value`"),
    ("n1 a='b", "unclosed quote"),
    ("n[9:1]", "not a host range"),
    ("n[0:999][0:999]", "limit of 100,000 hosts"),
]


def test_all_mistakes_come_together_each_with_its_place(tmp_path):
    with pytest.raises(LoadErrors) as caught:
        sources_in(tmp_path, {f"inventory/{number}": text for number, (text, _) in enumerate(MISTAKES)})
    found = {int(Path(error.position.path).name): error.message for error in caught.value.errors}
    assert len(caught.value.errors) == len(MISTAKES)
    for number, (_, message) in enumerate(MISTAKES):
        assert message in found[number]


def test_two_pinned_contexts_conflict(tmp_path):
    with pytest.raises(LoadErrors, match="another is for `one`"):
        sources_in(tmp_path, {"inventory/a.yml": "context: one", "inventory/b.yml": "context: two"})
