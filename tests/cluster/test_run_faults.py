"""What the command does and says when it is interrupted or killed, or loses its node."""

import json
import signal
import time

import pytest

from runner.kube import names
from tests.lab.system import wait_for
from tests.support.command import read_until
from tests.support.gates import Gate, delete_jobs_on, objects_on, results, statuses
from tests.support.node_pools import play


@pytest.fixture(scope="module")
def node(lab):
    with lab.temporary_nodes("debian") as (node,):
        yield node


@pytest.fixture
def gate(node):
    gate = Gate(node)
    yield gate
    gate.open()


def interrupt(process, answer, number=signal.SIGINT):
    """Signals merge unless each is answered before the next."""
    process.send_signal(number)
    read_until(process, answer)


def kill(lab, process, gate):
    """The task must finish with nobody there. Its agent is then spared the wait for its controller."""
    process.kill()
    process.wait()
    gate.open()
    gate.wait_for("finished")
    delete_jobs_on(lab, gate.node)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=["Ctrl-C", "SIGTERM"])
def test_an_interrupt_lets_the_task_finish_and_cleans_up(lab, kplay, node, gate, number):
    process = gate.start(kplay, play(gate.task, gate.note("next")))
    interrupt(process, "Press Ctrl-C again", number)
    time.sleep(3)  # For the word to reach the agent.
    gate.open()
    ran = kplay.finish(process)
    assert (ran.code, ran.recap[node.name]["changed"]) == (130, 1), ran
    assert f"not finished: [{node.name}]" in ran.out
    assert gate.lines() == ["started", "finished"]
    assert objects_on(lab, node) == []
    assert "kplay.io/marks" not in lab.get("node", node.name)["metadata"]["annotations"]


def test_a_second_interrupt_cancels_the_task(lab, kplay, node, gate):
    process = gate.start(kplay, play(gate.task, gate.note("next")))
    interrupt(process, "Press Ctrl-C again")
    interrupt(process, "cancelling")
    ran = kplay.finish(process)
    assert (ran.code, ran.recap[node.name]["failed"]) == (130, 1), ran
    assert "cancelled" in ran.out
    assert node.sh(f"grep -ls '[/]{gate.folder[1:]}/open' /proc/[0-9]*/cmdline", check=False) == ""
    assert gate.lines() == ["started"]
    assert objects_on(lab, node) == []


@pytest.mark.parametrize("output", ["text", "json"])
def test_a_reader_that_leaves_does_not_end_the_run(lab, kplay, node, gate, output):
    kplay.env.pop("PYTHONUNBUFFERED", None)
    playbook = play(gate.task, {"debug": {}}, gate.note("last"))
    process = gate.start(kplay, playbook, "-o", output, "--report", "report.xml")
    process.stdout.close()
    gate.open()
    assert (process.stderr.read(), process.wait()) == ("", 0)
    assert gate.lines() == ["started", "finished", "last"]
    assert (kplay.folder / "report.xml").exists()
    assert objects_on(lab, node) == []


@pytest.mark.alone
def test_a_task_finishes_once_though_the_api_server_restarts(lab, kplay, node, gate):
    process = gate.start(kplay, play(gate.task, gate.note("next")), "--job-per", "task")
    with lab.api_server_stopped():
        gate.open()
        gate.wait_for("finished")
    ran = kplay.finish(process)
    assert (ran.code, ran.recap[node.name]["changed"]) == (0, 2), ran
    assert gate.lines() == ["started", "finished", "next"]
    assert objects_on(lab, node) == []


def test_a_task_is_unknown_once_its_node_is_deleted(lab, kplay, new_node):
    node = new_node()
    gate = Gate(node)
    process = gate.start(kplay, play(gate.task, gate.note("next")), "--report", "report.json")
    lab.kubectl("delete", "node", node.name)
    ran = kplay.finish(process)
    assert (ran.code, ran.recap[node.name]["unreachable"]) == (4, 1), ran
    assert f"unknown: [{node.name}]" in ran.out
    report = json.loads((kplay.folder / "report.json").read_text())
    assert statuses(report, node) == {"gate": "unknown"}
    host = report["hosts"][node.name]
    assert host["status"] == "unknown"
    assert "was deleted" in host["reason"]
    assert host["reason"].endswith("may have run too: `next`")
    assert "before you run it again" in host["remedy"]
    assert objects_on(lab, node, "jobs") == []


def test_what_was_sent_with_an_unknown_task_is_never_sent_again(lab, kplay, node, gate):
    """While the runtime is down no answer arrives, so the node gets further than kplay knows."""
    tasks = play(
        {"name": "stop", "service": {"name": "containerd", "state": "stopped"}},
        gate.note("once"),
        gate.task,
        {"name": "start", "service": {"name": "containerd", "state": "started"}},
        ignore_unreachable=True,
    )
    process = gate.start(kplay, tasks, "-o", "json")
    (job,) = (each["metadata"]["name"] for each in objects_on(lab, node, "jobs"))
    lab.kubectl("delete", "pods", "-n", "kplay", "-l", f"{names.NODE}={node.name}", "--wait=false")
    wait_for("the Job to go", lambda: not lab.kubectl("get", "job", job, "-n", "kplay", "--ignore-not-found"))
    gate.open()
    report = kplay.finish(process).json
    assert [statuses(report, node)[name] for name in ("once", "gate", "start")] == ["unknown"] * 3
    wait_for("containerd", lambda: node.sh("systemctl is-active containerd", check=False) == "active\n")
    assert gate.lines() == ["once", "started", "finished"]
    wait_for("the pod to go", lambda: not objects_on(lab, node))
    lab.wait_until_ready(node.name)


def test_a_handler_is_pending_after_kill_9_during_the_task_that_notifies_it(lab, kplay, node, gate):
    change = {"shell": {"cmd": gate.command, "creates": f"{gate.folder}/open"}, "notify": "reload"}
    playbook = play(change, handlers=[gate.note("reload")])
    kill(lab, gate.start(kplay, playbook), gate)
    assert gate.lines() == ["started", "finished"]
    ran = kplay.play(playbook, "-l", node.name, "-o", "json")
    assert "owed by an earlier run" in results(ran.json, node)["reload"]["notes"], ran
    assert gate.lines() == ["started", "finished", "reload"]
    assert node.sh("ls /var/lib/kplay", check=False) == ""


def test_a_handler_that_had_started_is_unknown_and_not_pending(lab, kplay, node, gate):
    change = {"name": "write", "copy": {"dest": f"{gate.folder}/conf", "content": "a"}, "notify": "gate"}
    playbook = play(change, handlers=[gate.task])
    process = gate.start(kplay, playbook, "-o", "json")
    delete_jobs_on(lab, node)
    assert statuses(kplay.finish(process).json, node) == {"write": "changed", "gate": "unknown"}
    gate.open()
    assert statuses(kplay.play(playbook, "-l", node.name, "-o", "json").json, node) == {"write": "ok"}
    assert gate.lines() == ["started", "finished"]


def test_a_second_run_names_the_holder_and_changes_nothing(kplay, node, gate):
    first = gate.start(kplay, play(gate.task), "-o", "json")
    kplay.write("second.yml", play(gate.note("second")))
    second = kplay("run", "second.yml", "-l", node.name, "--hold-timeout", "1")
    gate.open()
    holder = kplay.finish(first).json["run"]
    assert (holder["exit_code"], second.code) == (0, 4), second
    assert holder["id"] in second.out
    assert gate.lines() == ["started", "finished"]
