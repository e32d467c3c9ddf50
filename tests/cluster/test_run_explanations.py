"""A run that cannot start, or cannot reach some nodes, says why and what to do."""

import json
import socket

from tests.support.gates import results
from tests.support.kube import created, node_without_kubelet, unique
from tests.support.node_pools import play


def test_bad_nodes_are_in_the_recap_and_an_odd_one_goes_on(lab, kplay, new_node):
    node = new_node(name=".".join([unique("long"), *["n" * 60] * 4])[:253])
    ghosts = {
        "no kubelet": node_without_kubelet(),
        "NotReady": node_without_kubelet(Ready="False"),
        "Windows": node_without_kubelet("windows", Ready="True"),
    }
    bad = {cause: each["metadata"]["name"] for cause, each in ghosts.items()}
    playbook = play(
        {"name": "stdin", "command": "cat"},
        {"name": "child", "shell": "sleep 600 & echo left"},
        {"name": "hidden", "shell": "echo hunter2; false", "no_log": True, "ignore_errors": True},
    )
    with created(lab, *ghosts.values()):
        ran = kplay.play(playbook, "-l", ",".join([node.name, *bad.values()]), "-vvv", "--report", "r.json")
    assert (ran.code, len(node.name), ran.recap[node.name]["ok"]) == (4, 253, 3), ran
    saved = (kplay.folder / "r.json").read_text()
    report = json.loads(saved)
    for cause, name in bad.items():
        assert ran.recap[name]["unreachable"] == 1
        assert cause in report["hosts"][name]["reason"]
        assert report["hosts"][name]["remedy"] in ran.out
    assert results(report, node)["child"]["values"]["stdout"] == "left"
    assert "hunter2" not in ran.text + saved


def test_a_cluster_that_cannot_be_used_stops_the_run_before_it_starts(lab, kplay):
    config = json.loads(lab.kubeconfig.read_text())
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{deaf.getsockname()[1]}"
        config["clusters"][0]["cluster"]["server"] = f"https://{address}"
        kplay.write("play.yml", play({"ping": {}}))
        causes = {
            "nowhere": ["--context", "nowhere"],
            address: ["--kubeconfig", kplay.write("down", json.dumps(config))],
            "kplay manifest rbac": ["--as", "nobody"],
        }
        runs = {
            told: kplay.start("run", "play.yml", "-l", "debian-1", *args) for told, args in causes.items()
        }
        for told, process in runs.items():
            ran = kplay.finish(process)
            assert (ran.code, ran.recap) == (1, {}), ran
            assert told in ran.err
