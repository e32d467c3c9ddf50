"""A project that was written for ansible-playbook, whose hosts have other names than their nodes."""

import pytest

from tests.support.fleet import TAINT, Watching, record, taints
from tests.support.node_pools import expect, play, pool_of

CONFIG = "[defaults]\ninventory = envs/prod\nremote_user = daemon\n[ssh_connection]\npipelining = true"


@pytest.fixture(scope="module")
def node(lab):
    with pool_of(lab, "debian") as pool:
        yield pool.nodes[0]


@pytest.fixture(autouse=True)
def project(lab, kplay, node):
    addresses = lab.get("node", node.name)["status"]["addresses"]
    address = next(each["address"] for each in addresses if each["type"] == "InternalIP")
    kplay.write("ansible.cfg", CONFIG)
    hosts = f"[k3s]\nmaster1 ansible_host={address}\n[etcd]\n{node.name.upper()}.lan\n[nas]\nnas1"
    kplay.write("envs/prod", hosts)


def test_tasks_know_the_host_and_the_cluster_knows_the_node(lab, kplay, node):
    playbook = play(
        {"command": "id -un", "register": "who"},
        {"node_label": {"labels": {"example.com/host": "{{ inventory_hostname }}"}}},
        expect("who.stdout == ansible_user == 'daemon'", "groups.nas == ['nas1']"),
        hosts="k3s:nas",
    )
    ran = kplay.play(playbook)
    assert (ran.code, list(ran.recap)) == (0, ["master1"]), ran
    assert lab.get("node", node.name)["metadata"]["labels"]["example.com/host"] == "master1"
    statuses = kplay("status", "play.yml", "-o", "json").json
    assert [(each["node"], each["state"]) for each in statuses] == [(node.name, "current")]
    assert (
        kplay("exec", "-l", node.name + ":&k3s", "-o", "json", "--", "id", "-un").json["master1"]["stdout"]
        == "root"
    )


def test_nodes_shows_the_matches(kplay, node):
    rows = [line.split() for line in kplay("nodes").out.splitlines()[1:]]
    assert [row[0] for row in rows] == [node.name, node.name, "<none>"]
    assert [rows[0][-3:-1], rows[1][-2:], rows[2][-2]] == [["master1", "address"], ["short", "name"], "nas1"]


def test_a_node_with_two_hosts_is_recorded_as_the_one_that_failed(lab, kplay, node):
    text = "- {hosts: etcd, tasks: [ping: ]}\n- {hosts: k3s, tasks: [fail: ]}"
    assert kplay.play(text, env={"ANSIBLE_GATHERING": "explicit"}).code == 2
    assert record(lab, node, "play")["outcome"] == "failed"


def test_a_watch_converges_the_node_behind_a_host(lab, kplay, node):
    lab.kubectl("taint", "node", node.name, f"{TAINT}:NoSchedule")
    watching = Watching(
        kplay, kplay.write("join.yml", play({"ping": None}, hosts="k3s")), "--startup-taint", TAINT
    )
    watching.says("removed the taint")
    assert watching.stop().code == 0
    assert TAINT not in taints(lab, node) and record(lab, node, "join")["outcome"] == "ok"
