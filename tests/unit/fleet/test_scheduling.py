from dataclasses import replace
from math import inf
from pathlib import Path

import pytest

from runner.fleet.quarantine import Quarantine
from runner.fleet.recorder import NodeRecorder
from runner.fleet.work_queue import WorkQueue
from runner.kube.nodes.records import Record, Unreadable, Verdict, record_key, records_on
from runner.model.events import HostSummary, Outcome, PlayStarted, Status, TaskFinished, TaskInfo
from runner.model.hosts import Node
from runner.project.options import RunOptions

RECORD = Record("play", "2026-01-01T00:00:00Z", "ada", "run-1", "abc", Verdict.OK)


def node_with(record):
    return Node("a", "uid", annotations={record_key("play"): str(record)})


def test_back_off_doubles_up_to_a_limit_and_ends_with_a_success():
    queue = WorkQueue(None)
    queue.update({"a": 1})
    assert [queue.failed("a", 0) for _ in range(9)] == [5, 10, 20, 40, 80, 160, 320, 600, 600]
    queue.succeeded("a", 0)
    assert queue.next_due() == inf
    assert queue.failed("a", 0) == 5


def test_retries_run_apart_from_arrivals():
    queue = WorkQueue(None)
    queue.update({"a": 1})
    queue.failed("a", 0)
    queue.update({"a": 1, "b": 1})
    assert queue.due(9) == (["b"], False)
    queue.succeeded("b", 9)
    assert queue.due(9) == (["a"], True)


def test_a_node_waits_until_ready_and_runs_again_when_its_groups_change():
    queue = WorkQueue(None)
    queue.update({"a": "web"}, absent={"a"})
    assert queue.next_due() == inf
    queue.update({"a": "web"})
    assert queue.due(0)[0] == ["a"]
    queue.succeeded("a", 0)
    queue.update({"a": "web"})
    assert queue.due(1)[0] == []
    queue.update({"a": "web, storage"})
    assert queue.due(1)[0] == ["a"]


def test_nodes_share_the_interval():
    queue = WorkQueue(60)
    queue.update({"a": 1, "b": 1})
    queue.succeeded("a", 0)
    queue.succeeded("b", 25)
    assert (queue.due(59)[0], queue.due(60)[0]) == ([], ["a", "b"])


@pytest.mark.parametrize("outcome", Verdict)
def test_only_unknown_and_rolled_back_records_quarantine_a_node(outcome):
    reason = Quarantine({Path("play.yml"): "other"}).reason(node_with(replace(RECORD, outcome=outcome)))
    assert bool(reason) == (outcome in ("unknown", "rolled-back"))


def test_a_node_is_held_even_if_its_record_could_not_be_written():
    holds = Quarantine({Path("play.yml"): "abc"})
    holds.remember(node_with(RECORD), Verdict.ROLLED_BACK)
    assert "rolled-back" in holds.reason(node_with(RECORD))
    assert holds.reason(node_with(replace(RECORD, run="by-hand"))) is None


@pytest.mark.parametrize(
    "text",
    ["", "null", "[]", '"x"', "[" * 9999, '{"version": 1}', '{"version": "2"}', replace(RECORD, user=[])],
)
def test_a_damaged_record_is_shown_as_such(text):
    assert list(records_on(node_with(text)).values()) == [Unreadable.DAMAGED]


@pytest.mark.parametrize(
    ("task", "summary", "expected"),
    [
        (Status.CHANGED, HostSummary(status=Status.CHANGED), "changed"),
        (Status.FAILED, HostSummary(status=Status.FAILED, rolled_back=True), "rolled-back"),
        (Status.UNKNOWN, HostSummary(status=Status.UNREACHABLE), "unknown"),  # As after `ignore_unreachable`.
        (Status.OK, HostSummary(), "unfinished"),
    ],
)
def test_an_outcome_goes_to_the_playbook_that_had_it(project, task, summary, expected):
    names = ("one.yml", "two.yml", "three.yml")
    recorder = NodeRecorder(project(dict.fromkeys(names, "- hosts: all"), playbooks=names), RunOptions())
    recorder(PlayStarted(0, "", ["a"]))
    recorder(TaskFinished(TaskInfo(1, "", ""), "a", Outcome(Status.OK)))
    recorder(PlayStarted(1, "", ["a"]))
    recorder(TaskFinished(TaskInfo(1, "", ""), "a", Outcome(task)))
    verdicts = {path.stem: verdict for path, verdict in recorder.verdicts("a", summary).items()}
    assert verdicts == {"one": "ok", "two": expected}
