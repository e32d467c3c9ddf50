"""`--contexts`, with plays for localhost, which need a context's name and no cluster."""

import json
import signal
import socket
from textwrap import dedent

import pytest

from tests.support.command import read_until
from tests.support.git import Repository

PLAY = """
    - hosts: localhost
      gather_facts: false
      tasks:
        - name: Work
          debug: {var: kplay_cluster}
          changed_when: true
          failed_when: kplay_cluster == bad | default('')
"""
ARN = "arn:aws:eks:eu-west-1:1:cluster/shop"


@pytest.fixture
def clusters(offline):
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        server = {"server": f"https://127.0.0.1:{refusing.getsockname()[1]}"}
        contexts = [{"name": name, "context": {"cluster": "c"}} for name in ("prod-b", "prod-a", "test", ARN)]
        config = {
            "clusters": [{"name": "c", "cluster": server}],
            "contexts": [*contexts, {"name": "broken", "context": {"cluster": "gone"}}],
        }
        offline.env["KUBECONFIG"] = str(offline.write("kubeconfig", json.dumps(config)))
        yield offline


def codes(report):
    return [(each["context"], each["exit_code"]) for each in report["clusters"]]


def test_clusters_run_in_order_once_each_and_give_one_report(clusters):
    flags = ("--contexts", "test, prod-*", "--contexts", f"prod-a,{ARN}", "--check", "--fail-on-change")
    ran = clusters.play(PLAY, *flags, "-o", "json", "--report=all.html", "--report=all.xml")
    order = ["test", "prod-a", "prod-b", ARN]
    assert ran.code == 3 and codes(ran.json) == [(name, 3) for name in order], ran
    [play] = ran.json["plays"]
    seen = {host: result["shown"]["kplay_cluster"] for host, result in play["tasks"][0]["results"].items()}
    assert seen == {f"{name}/localhost": name for name in order} and seen.keys() == ran.json["hosts"].keys()
    assert (clusters.folder / "all.xml").read_text().count("<testsuite ") == 4


def test_the_first_cluster_that_fails_is_the_last(clusters):
    ran = clusters.play(PLAY, "--contexts", "test,prod-*", "-e", "bad=prod-a", "--report=all.json")
    assert ran.code == 2 and ran.out.endswith("test: ok\nprod-a: failed\nprod-b: not started\n"), ran
    report = json.loads((clusters.folder / "all.json").read_text())
    assert codes(report) == [("test", 0), ("prod-a", 2), ("prod-b", None)]
    assert report["run"]["halted"] == "prod-a: failed; prod-b: not started"


def test_an_interruption_reaches_no_further_cluster_and_keeps_the_report(clusters):
    clusters.write("play.yml", "- {hosts: localhost, gather_facts: false, tasks: [pause: {seconds: 600}]}")
    process = clusters.start("run", "play.yml", "--contexts", "prod-*", "--report=all.json")
    read_until(process, "\nTASK")
    process.send_signal(signal.SIGTERM)
    assert clusters.finish(process).code == 130
    assert codes(json.loads((clusters.folder / "all.json").read_text())) == [
        ("prod-a", 130),
        ("prod-b", None),
    ]


@pytest.mark.parametrize(
    "flags, complaint",
    [
        (["--contexts=test,prod-c"], "matches `prod-c`"),
        (["--contexts=,prod-a"], "an empty name"),
        (["--contexts=test,broken"], "has no server"),
        (["--contexts=test", "--context=test"], "both choose"),
        (["--contexts=test,prod-a", "-i", "pinned.yml"], "not for `prod-a`"),
    ],
)
def test_a_bad_choice_is_refused_before_any_cluster_runs(clusters, flags, complaint):
    clusters.write("pinned.yml", "{context: test, groups: {}}")
    ran = clusters.play(PLAY, *flags)
    assert ran.code == 1 and complaint in ran.err and not ran.out, ran


@pytest.mark.parametrize(
    "flags, code, said",
    [
        (["--contexts=test"], 0, "test: ok"),
        (["--contexts=test,prod-a"], 1, "not for `prod-a`"),
        (["--contexts=prod-a"], 1, "not for `prod-a`"),
        (["--contexts=test", "--git-status=site"], 1, "cannot go with --contexts"),
    ],
)
def test_a_project_from_git_is_judged_by_the_chosen_contexts(clusters, flags, code, said):
    kubeconfig = clusters.folder / "kubeconfig"
    kubeconfig.write_text(json.dumps(json.loads(kubeconfig.read_text()) | {"current-context": "prod-b"}))
    files = {"play.yml": dedent(PLAY), "inventory/pinned.yml": "{context: test, groups: {}}"}
    Repository(clusters.folder / "nodes").commit(files)
    ran = clusters("run", "play.yml", "--git=nodes", *flags)
    assert (ran.code, said in ran.text, "TASK" in ran.out) == (code, True, not code), ran


def test_a_repeated_context_means_the_last(clusters):
    ran = clusters.play(PLAY, "--context=prod-a", "--context=test", "-e", "bad=prod-a")
    assert ran.code == 0 and "only the last counts: `test`" in ran.err, ran
