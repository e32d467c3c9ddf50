"""The facts, command and system modules against Ansible's. `timezone` and `modprobe` need the VM."""

from pathlib import Path

import pytest

from tests.oracle.compare import differences

pytestmark = pytest.mark.oracle

TASKS = Path(__file__).with_name("system")
MOVING = (
    *("ansible_date_time", "ansible_loadavg", "ansible_uptime_seconds", "ansible_env"),
    *("ansible_memfree_mb", "free", "used", "ansible_swapfree_mb", "cached"),
    *("size_available", "block_available", "block_used", "inode_available", "inode_used"),
)
UNORDERED = ("interfaces", "all_ipv4_addresses", "all_ipv6_addresses", "virtualization_tech_guest")


def play(tasks):
    return [{"hosts": "all", "gather_facts": False, "ignore_errors": True, "tasks": tasks}]


@pytest.mark.parametrize("name", ["commands", "accounts", "settings"])
def test_modules(twins, name):
    twins.sh("DEBIAN_FRONTEND=noninteractive apt-get install -yqq cron locales")
    files = {"tasks.yml": (TASKS / f"{name}.yml").read_text(), "files/say.sh": 'echo "[$1]"; exit ${2:-0}\n'}
    twins.same(play([{"import_tasks": "tasks.yml"}]), files=files)


def test_facts(twins):
    twins.kplay_node.sh("""
        mkdir -p /etc/ansible/facts.d; printf '[a]\\nb = 1\\n' > /etc/ansible/facts.d/twin.fact
        ip link add br-twin type bridge
        ip address add 192.0.2.1/24 broadcast + dev br-twin
        ip address add 192.0.2.2/24 dev br-twin
        ip address add 198.51.100.1/32 dev br-twin label br-twin:1
    """)
    subsets = [{}, {"gather_subset": "!all,!min,os_family"}, {"filter": "*_mgr"}]
    theirs, ours = twins.traces(play([{"setup": args} for args in subsets]), one_node=True)
    their_facts, our_facts = (
        [values["ansible_facts"] for *_, values in trace.results[twins.kplay_node.name]]
        for trace in (theirs, ours)
    )
    for facts in (their_facts[0], our_facts[0]):
        for name in UNORDERED:
            facts[f"ansible_{name}"].sort()
        facts["ansible_mounts"].sort(key=lambda mount: mount["mount"])
    found = differences(theirs, ours, MOVING)
    assert not found, "\n".join(found)
    assert [facts.keys() for facts in our_facts] == [facts.keys() for facts in their_facts]
    assert our_facts[0]["ansible_date_time"].keys() == their_facts[0]["ansible_date_time"].keys()
    assert our_facts[0]["ansible_env"]["HOME"] == "/root"
    assert "PYTHON_VERSION" not in our_facts[0]["ansible_env"]
