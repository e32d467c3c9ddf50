from dataclasses import replace
from math import inf
from pathlib import Path

import pytest

from runner.engine.fleet.holds import Holds
from runner.engine.fleet.roster import Roster
from runner.engine.fleet.scribe import Scribe
from runner.engine.options import RunOptions
from runner.kube.records import Record, Unreadable, Verdict, record_key, records_on
from runner.model.events import HostSummary, Outcome, PlayStarted, Status, TaskFinished, TaskInfo
from runner.model.hosts import Node

RECORD = Record("play", "2026-01-01T00:00:00Z", "ada", "run-1", "abc", Verdict.OK)


def node_with(record):
    return Node("a", "uid", annotations={record_key("play"): str(record)})


def test_back_off_doubles_up_to_a_limit_and_ends_with_a_success():
    roster = Roster(None)
    roster.update({"a": 1})
    assert [roster.failed("a", 0) for _ in range(9)] == [5, 10, 20, 40, 80, 160, 320, 600, 600]
    roster.succeeded("a", 0)
    assert roster.next_due() == inf
    assert roster.failed("a", 0) == 5


def test_retries_run_apart_from_arrivals():
    roster = Roster(None)
    roster.update({"a": 1})
    roster.failed("a", 0)
    roster.update({"a": 1, "b": 1})
    assert roster.due(9) == (["b"], False)
    roster.succeeded("b", 9)
    assert roster.due(9) == (["a"], True)


def test_a_node_waits_until_ready_and_runs_again_when_its_groups_change():
    roster = Roster(None)
    roster.update({"a": "web"}, absent={"a"})
    assert roster.next_due() == inf
    roster.update({"a": "web"})
    assert roster.due(0)[0] == ["a"]
    roster.succeeded("a", 0)
    roster.update({"a": "web"})
    assert roster.due(1)[0] == []
    roster.update({"a": "web, storage"})
    assert roster.due(1)[0] == ["a"]


def test_nodes_share_the_interval():
    roster = Roster(60)
    roster.update({"a": 1, "b": 1})
    roster.succeeded("a", 0)
    roster.succeeded("b", 25)
    assert (roster.due(59)[0], roster.due(60)[0]) == ([], ["a", "b"])


@pytest.mark.parametrize("outcome", Verdict)
def test_only_unknown_and_rolled_back_records_hold_a_node(outcome):
    reason = Holds({Path("play.yml"): "other"}).reason(node_with(replace(RECORD, outcome=outcome)))
    assert bool(reason) == (outcome in ("unknown", "rolled-back"))


def test_a_node_is_held_even_if_its_record_could_not_be_written():
    holds = Holds({Path("play.yml"): "abc"})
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
    scribe = Scribe(project(dict.fromkeys(names, "- hosts: all"), playbooks=names), RunOptions())
    scribe(PlayStarted(0, "", ["a"]))
    scribe(TaskFinished(TaskInfo(1, "", ""), "a", Outcome(Status.OK)))
    scribe(PlayStarted(1, "", ["a"]))
    scribe(TaskFinished(TaskInfo(1, "", ""), "a", Outcome(task)))
    verdicts = {path.stem: verdict for path, verdict in scribe.verdicts("a", summary).items()}
    assert verdicts == {"one": "ok", "two": expected}
