"""The guard and the hold, through the command, on nodes that differ from the lab's usual ones."""

import signal

import pytest

from tests.lab.system import wait_for
from tests.support.command import read_until
from tests.support.disks import full_folder
from tests.support.gates import Gate, delete_jobs_on, objects_on, statuses
from tests.support.local_agents import waiting_for
from tests.support.node_pools import play

KUBELET_CONFIG = "/etc/kubernetes/kubelet.yaml"
SNAP, RUNTIME = "snap.kubelet-eks.daemon", "snap.microk8s.daemon-containerd"
DEAD_MOUNT = """
mkdir -p /mnt/hung; [ -e /dev/fuse ] || mknod /dev/fuse c 10 229
systemd-run --collect --unit hung sh -c 'exec 9<>/dev/fuse
  mount -i -t fuse.nfs -o fd=9,rootmode=40000,user_id=0,group_id=0,allow_other srv:/x /mnt/hung
  exec sleep 400'
until grep -q /mnt/hung /proc/mounts; do sleep 0.05; done
"""


@pytest.fixture(scope="module")
def pair(lab):
    with lab.temporary_nodes("debian", "debian") as nodes:
        yield sorted(nodes, key=lambda node: node.name)


def test_units_with_other_names_are_guarded(lab, kplay, new_node):
    node = new_node()
    node.sh(
        f"cd /etc/systemd/system; systemctl cat containerd > {RUNTIME}.service;"
        f"cp kubelet.service {SNAP}.service;"
        f"systemctl disable --now kubelet containerd; systemctl start {RUNTIME} {SNAP}"
    )
    before = node.sh(f"cat {KUBELET_CONFIG}")
    wait_for("the kubelet", lambda: kplay("doctor", "-l", node.name).code == 0)
    playbook = play(
        {"name": "stop", "service": {"name": RUNTIME, "state": "stopped"}},
        {"name": "down", "shell": f"! systemctl is-active {RUNTIME}"},
        {"name": "start", "service": {"name": RUNTIME, "state": "started"}},
        {"name": "break", "lineinfile": {"path": KUBELET_CONFIG, "line": "not: [yaml"}},
        {"name": "restart", "service": {"name": SNAP, "state": "restarted"}},
    )
    ran = kplay.play(playbook, "-l", node.name, "-o", "json")
    assert list(statuses(ran.json, node).values()) == ["changed"] * 4 + ["failed"], ran
    assert f"{SNAP}.service did not come back" in ran.json["hosts"][node.name]["reason"]
    assert ran.json["hosts"][node.name]["notices"] == []
    assert node.sh(f"cat {KUBELET_CONFIG}") == before


def test_a_systemd_that_keeps_no_links_to_its_units_is_guarded_too(kplay, new_node):
    node = new_node()
    node.sh("mount -t tmpfs -o ro none /run/systemd/units")
    before = node.sh(f"cat {KUBELET_CONFIG}")
    playbook = play(
        {"name": "harmless", "service": {"name": "containerd", "state": "restarted"}},
        {"name": "break", "lineinfile": {"path": KUBELET_CONFIG, "line": "not: [yaml"}},
        {"name": "restart", "service": {"name": "kubelet", "state": "restarted"}},
    )
    ran = kplay.play(playbook, "-l", node.name, "-o", "json")
    assert list(statuses(ran.json, node).values()) == ["changed", "changed", "failed"], ran
    assert ran.json["hosts"][node.name]["notices"] == []
    assert node.sh(f"cat {KUBELET_CONFIG}") == before


def test_a_rollback_after_a_batchs_last_task_stops_the_rollout(kplay, pair):
    restart = f"{waiting_for('/run/go')}; systemctl restart kubelet; touch /run/restarted"
    release = [*map(str, pair[0].exec_argv), "sh", "-c", f"touch /run/go; {waiting_for('/run/restarted')}"]
    playbook = play(
        {"lineinfile": {"path": KUBELET_CONFIG, "line": "not: [yaml"}},
        {"shell": f"({restart}) >/dev/null 2>&1 &"},
        {"command": {"argv": release}, "delegate_to": "localhost"},  # So the node runs no further task.
        serial=1,
    )
    ran = kplay.play(playbook, "-l", ",".join(node.name for node in pair), "-o", "json")
    first, second = (ran.json["hosts"][node.name] for node in pair)
    assert (ran.code, first["status"], first["rolled_back"], second["status"]) == (2, "failed", True, None), (
        ran
    )
    assert ["not: [yaml" in node.sh(f"cat {KUBELET_CONFIG}") for node in pair] == [False, False]


@pytest.mark.parametrize("loss", ["the pod", "kplay"])
def test_a_rollback_whose_result_is_lost_is_still_reported_once(lab, kplay, pair, loss):
    node, gate = pair[0], Gate(pair[0])
    before = node.sh(f"cat {KUBELET_CONFIG}")
    playbook = play(
        {"lineinfile": {"path": KUBELET_CONFIG, "line": "not: [yaml"}},
        {"shell": f"{gate.command}; systemctl restart kubelet"},
    )
    process = gate.start(kplay, playbook, "-o", "json")
    if loss == "kplay":
        process.kill()
        gate.open()
        wait_for("the rollback", lambda: node.sh(f"cat {KUBELET_CONFIG}") == before)
        delete_jobs_on(lab, node)
    else:
        delete_jobs_on(lab, node)
        wait_for("a canary", lambda: "canary" in str(objects_on(lab, node, "jobs")))
        gate.open()
        first = kplay.finish(process, timeout=180).json["hosts"][node.name]
        assert (first["status"], first["rolled_back"]) == ("unknown", True)
    later = [kplay.play(play({"ping": None}), "-l", node.name, "-o", "json") for _ in range(2)]
    reports = [first] if loss == "the pod" else []
    reports += [ran.json["hosts"][node.name] for ran in later]
    told = ["put back what this run had changed" in " ".join(report["notices"]) for report in reports]
    assert told == [True] + [False] * (len(reports) - 1)
    assert node.sh(f"cat {KUBELET_CONFIG}") == before


def test_an_owed_handler_survives_a_full_state_folder(kplay, pair):
    node, gate = pair[1], Gate(pair[1])
    playbook = play(
        {"copy": {"content": "new", "dest": f"{gate.folder}/file"}, "notify": "handled"},
        {"fail": None, "when": "broken is defined"},
        handlers=[gate.note("handled")],
    )
    with full_folder(node, "/var/lib/kplay"):
        codes = [kplay.play(playbook, "-l", node.name, *extra).code for extra in (["-e", "broken=1"], [], [])]
    assert (codes, gate.lines()) == ([2, 0, 0], ["handled"])


@pytest.mark.parametrize("task", [{"fail": None}, {"meta": "end_host"}], ids=["failed", "ended"])
def test_a_host_that_is_done_is_released_while_its_batch_goes_on(lab, kplay, pair, task):
    done, gate = pair[0], Gate(pair[1])
    playbook = play({"ping": None}, task | {"when": f"inventory_hostname == '{done.name}'"}, gate.task)
    process = kplay.start("run", kplay.write("play.yml", playbook), "-l", f"{done.name},{pair[1].name}")
    gate.wait_for("started")
    wait_for("its Job to go", lambda: not objects_on(lab, done, "jobs"))
    assert kplay.play(play({"ping": None}), "-l", done.name, "--hold-timeout", "0").code == 0
    assert gate.lines() == ["started"]
    gate.open()
    assert kplay.finish(process).code == (2 if "fail" in task else 0)


@pytest.mark.parametrize("ending", ["Ctrl-C", "kill"])
def test_a_task_that_hangs_on_a_dead_mount_does_not_keep_the_node(lab, kplay, pair, ending):
    node = pair[1]
    node.sh(DEAD_MOUNT)
    gate = Gate(node)
    process = gate.start(kplay, play(gate.note("started"), {"stat": {"path": "/mnt/hung/x"}}))
    wait_for("the hang", lambda: node.sh("grep -ls fuse /proc/[0-9]*/wchan", check=False))
    if ending == "kill":
        process.kill()
        delete_jobs_on(lab, node)
    else:
        for answer in ("interrupted", "cancelling"):
            process.send_signal(signal.SIGINT)
            read_until(process, answer)
        ran = kplay.finish(process, timeout=60)
        assert ran.code == 130 and "the task was cancelled" in ran.out, ran
    ran = kplay.play(play({"command": "umount --lazy --no-canonicalize /mnt/hung"}), "-l", node.name)
    node.sh("systemctl stop hung")
    assert ran.code == 0, ran


def test_two_runs_that_start_on_different_nodes_take_turns(kplay, pair):
    """Each run finds one node held, and by the time that it is freed, has the other."""
    gates = [Gate(node) for node in pair]
    holders = [gate.start(kplay, play(gate.task)) for gate in gates]
    note = {"shell": "echo {{ run }} >> /run/turns"}
    kplay.write("both.yml", play(note, note))
    limit = ",".join(node.name for node in pair)
    runs = [
        kplay.start("run", "both.yml", "-l", limit, "-e", f"run={run}", "--hold-timeout", 60) for run in "ab"
    ]
    for process in runs:
        read_until(process, "which holds the node")
    for gate in gates:
        gate.open()
    assert [kplay.finish(process).code for process in (*holders, *runs)] == [0] * 4
    turns = ["".join(node.sh("cat /run/turns").split()) for node in pair]
    assert turns in (["aabb"] * 2, ["bbaa"] * 2)


def test_the_journal_follows_a_constant_changed_when(kplay, pair):
    tasks = [
        {"name": "looks", "command": "true", "changed_when": False},
        {"name": "counts", "ping": {}, "changed_when": True},
    ]
    assert kplay.play(play(*tasks), "-l", pair[0].name).code == 0
    journal = pair[0].sh("journalctl --sync; journalctl -t kplay -o cat")
    assert 'task="counts" outcome=changed' in journal
    assert "looks" not in journal


def test_a_restart_that_an_earlier_run_left_pending_undoes_that_runs_edit(kplay, pair):
    node = pair[0]
    before = node.sh(f"cat {KUBELET_CONFIG}")
    playbook = play(
        {"lineinfile": {"path": KUBELET_CONFIG, "line": "not: [yaml"}, "notify": "restart"},
        {"command": "test -e /run/mended"},
        handlers=[{"name": "restart", "service": {"name": "kubelet", "state": "restarted"}}],
    )
    first = kplay.play(playbook, "-l", node.name, "-o", "json")
    assert first.code == 2, first
    node.sh("touch /run/mended")
    second = kplay.play(playbook, "-l", node.name, "-o", "json").json["hosts"][node.name]
    assert second["rolled_back"], second
    assert f"what the unfinished run {first.json['run']['id']} had changed" in second["reason"]
    assert node.sh(f"cat {KUBELET_CONFIG}") == before
