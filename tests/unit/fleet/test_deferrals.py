"""What is kept of a deferred node, and how each report shows it."""

import csv
import json
from dataclasses import replace
from math import inf

from runner.cli.status_table import status_lines
from runner.fleet.history import History
from runner.fleet.metrics import Metrics
from runner.fleet.resuming import resuming
from runner.fleet.status import among_themselves
from runner.fleet.work_queue import WorkQueue
from runner.kube.nodes.records import record_key, timestamp
from runner.launch import Launch
from runner.model.hosts import nodes_of
from runner.model.rollout import Rollout
from runner.model.windows import Window
from runner.project.options import RunOptions
from tests.support.fleet import closed_window
from tests.support.prometheus import series
from tests.unit.fleet.test_drift import PLAY, Fleet

NIGHTLY = Rollout((Window.parse("02:00-06:00"),))


def test_a_deferred_node_keeps_its_record_and_is_deferred_until_it_has_run(rig):
    fleet, rig.clock = Fleet(rig), lambda: 0

    def deferred_metric():
        project, nodes = rig.load(PLAY), nodes_of(fleet.selection().hosts)
        metrics = Metrics(project, RunOptions())
        metrics.show_nodes(lambda: History().of_fleet(nodes, project.paths))
        return series(metrics.text().decode(), "kplay_node_deferred")

    assert fleet.check(rollout=NIGHTLY) is None
    first = fleet.run(rollout=NIGHTLY)
    assert (first.state, first.version, first.record) == ("deferred", "never ran", None)
    assert first.deferral.until == "1970-01-01T02:00:00Z" and not fleet.events
    assert deferred_metric() == {"a": 1}
    assert status_lines([first], 0, wide=False)[-2:] == [
        "play is deferred: [a]",
        "  outside the window; the next opens on Thu 1970-01-01 at 02:00 UTC",
    ]

    applied = fleet.run()
    assert (applied.state, applied.deferral, deferred_metric()) == ("latest", None, {"a": 0})
    again = fleet.run(rollout=NIGHTLY)
    assert (again.state, again.record) == ("deferred", applied.record)

    # An older kplay writes its record, and leaves the deferral as it is.
    fleet.annotations["a"][record_key("play")] = str(replace(applied.record, time=timestamp(9999)))
    assert next(among_themselves(fleet.selection())).state == "latest"


def test_a_node_waits_from_its_first_deferral_until_it_runs_or_the_content_changes(rig):
    fleet, rig.clock = Fleet(rig), lambda: 0

    def since(playbook=PLAY, rollout=NIGHTLY):
        selection = fleet.selection()
        launch = Launch(rig.load(playbook), RunOptions(rollout=rollout), None, None, print)
        return resuming(launch, selection, History()).options.rollout.deferred_since

    for _ in range(2):
        fleet.run(rollout=NIGHTLY)
        assert since() == {"a": 60}
    assert since(PLAY.replace("First", "Other")) == since(rollout=Rollout()) == {}
    fleet.run()
    assert since() == {}
    fleet.run(rollout=NIGHTLY)
    assert since() == {"a": 240}


def test_a_deferred_node_is_due_at_the_window_and_is_no_timer_for_the_others():
    queue = WorkQueue(None)
    queue.update({"a": 1, "b": 1})
    queue.defer("a", 100)
    queue.succeeded("b", 0)
    assert (queue.due(99)[0], queue.due(100)) == ([], (["a"], False))
    queue.succeeded("a", 100)
    assert queue.next_due() == inf


def test_every_report_says_deferred(offline):
    reports = [f"--report=run.{kind}" for kind in ("json", "md", "csv", "xml", "prom")]
    ran = offline.play("- {hosts: localhost, tasks: [fail: ]}", "--window", closed_window(), *reports)
    assert ran.code == 5 and ran.out.endswith("deferred: localhost\n"), ran

    def report(kind):
        return (offline.folder / f"run.{kind}").read_text()

    host = json.loads(report("json"))["hosts"]["localhost"]
    assert host["status"] == "deferred" and host["deferred_until"]
    assert ": deferred, 0 of 1 node changed" in report("md") and "outside the window" in report("md")
    assert [row["status"] for row in csv.DictReader(report("csv").splitlines())] == ["deferred"]
    assert '<skipped message="deferred: outside' in report("xml")
    assert series(report("prom"), "kplay_runs_total", "exit_code")["5"] == 1
