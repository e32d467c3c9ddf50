"""Which nodes a run touches, and with how many Jobs."""

import json
import os
import pty

import pytest

from tests.support.gates import Gate, delete_jobs_on, objects_on
from tests.support.node_pools import POOL, expect, play, pool_of


@pytest.fixture(scope="module")
def pair(lab):
    """Both are tainted, and the second is cordoned."""
    with pool_of(lab, "debian", "debian") as pool:
        lab.kubectl("cordon", pool.nodes[1].name)
        yield pool


@pytest.fixture
def node(pair):
    return pair.nodes[0]


def test_a_job_for_each_task_makes_a_chain_that_ends_at_a_failure(lab, kplay, node):
    gate = Gate(node)
    playbook = play(gate.note("first"), gate.task, {"command": "false"}, gate.note("never"))
    process = gate.start(kplay, playbook, "--job-per", "task", "--keep-jobs")
    try:
        meanwhile = objects_on(lab, node, "jobs")
        gate.open()
        ran = kplay.finish(process)
        pods = [pod["metadata"]["name"] for pod in objects_on(lab, node, "pods")]
        logs = [lab.logs("kplay", pod).splitlines() for pod in pods]
    finally:
        delete_jobs_on(lab, node)
    assert (ran.code, len(meanwhile)) == (2, 2), ran
    assert [len(log) for log in logs] == [1, 1, 1]
    assert gate.lines() == ["first", "started", "finished"]


def test_a_delegate_outside_the_limit_may_be_tainted_and_cordoned(lab, kplay, pair):
    node, other = pair.nodes
    task = {"shell": "echo {{ inventory_hostname }} > /run/delegated", "delegate_to": other.name}
    ran = kplay.play(play(task), "-l", node.name)
    assert (ran.code, list(ran.recap)) == (0, [node.name]), ran
    assert [each.sh("cat /run/delegated", check=False) for each in pair.nodes] == ["", f"{node.name}\n"]
    assert pair.cordoned() == [other.name]
    assert objects_on(lab, other) == []


@pytest.mark.alone  # It leaves its record on every node, those of other tests too.
@pytest.mark.parametrize(
    ("answer", "args", "asks", "code"),
    [("", [], True, 1), ("y", [], True, 0), ("n", ["-y"], False, 0), ("n", ["--check"], False, 0)],
)
def test_a_terminal_is_asked_before_every_node_is_changed(kplay, answer, args, asks, code):
    kplay.write("play.yml", play({"debug": {"msg": "went on"}}))  # It needs no Job, so it touches no node.
    keyboard, terminal = pty.openpty()
    os.write(keyboard, f"{answer}\n".encode())
    ran = kplay.finish(kplay.start("run", "play.yml", *args, stdin=terminal))
    os.close(keyboard)
    os.close(terminal)
    assert ("every node of the cluster" in ran.err, ran.code) == (asks, code), ran
    assert ("went on" in ran.out) == (code == 0)


def test_an_inventory_that_pins_its_context_refuses_any_other(lab, kplay, node):
    config = json.loads(lab.kubeconfig.read_text())
    config["contexts"].append(config["contexts"][0] | {"name": "prod"})
    access = ("--kubeconfig", kplay.write("kubeconfig", json.dumps(config)), "-l", node.name)
    kplay.write("inventory/pin.yml", "context: prod")
    playbook = play({"shell": "echo once >> /run/pinned"})
    refused = kplay.play(playbook, *access)
    assert refused.code == 1
    assert "Add `--context prod`" in refused.err
    assert kplay.play(playbook, *access, "--context", "prod").code == 0
    assert node.sh("cat /run/pinned") == "once\n"


def test_nodes_shows_what_a_limit_selects_with_its_groups(kplay, pair):
    node, other = pair.nodes
    kplay.write("inventory/groups.yml", f"groups: {{first: kubernetes.io/hostname={node.name}}}")
    ran = kplay("nodes", "-l", pair.selector)
    rows = [line.split() for line in ran.out.splitlines()[1:]]
    assert [row[:2] for row in rows] == [[node.name, "Ready"], [other.name, "Ready,SchedulingDisabled"]], ran
    assert ["first" in row[2].split(",") for row in rows] == [True, False]


def test_refresh_inventory_sees_a_label_that_was_set_meanwhile(lab, kplay, node):
    kplay.write("inventory/groups.yml", f"groups: {{late: '{POOL}-late={node.name}'}}")
    gate = Gate(node)
    playbook = play(
        gate.task,
        expect("'late' not in group_names"),
        {"meta": "refresh_inventory"},
        expect("'late' in group_names", "groups.late == [inventory_hostname]"),
    )
    process = gate.start(kplay, playbook)
    lab.kubectl("label", "node", node.name, f"{POOL}-late={node.name}")
    gate.open()
    ran = kplay.finish(process)
    assert (ran.code, ran.recap[node.name]["ok"]) == (0, 3), ran
