"""The soak's judge must be able to convict."""

from collections import Counter
from dataclasses import replace

import pytest

from tests.soak.trial import DELETE, EDITS, Change, Fault, Trial
from tests.soak.verdict import Config, Evidence, convictions, convictions_of_repeat, needs_repeating, untruths


def report(*statuses, reason="the pod was deleted", remedy="Look first."):
    tasks = [{"name": str(line), "results": {"n": {"status": it}}} for line, it in enumerate(statuses, 1)]
    host = {"reason": reason, "remedy": remedy}
    return {"run": {"exit_code": 4}, "hosts": {"n": host}, "plays": [{"tasks": tasks}]}


@pytest.mark.parametrize(
    ("told", "written", "complaint"),
    [
        (report("changed", "unknown"), [1], None),
        (report("changed", "unknown"), [1, 2], None),
        (report("unknown", reason="may have run too: `2`"), [1, 2], None),
        (report("unknown"), [1, 1], "written 2 times"),
        (report("unknown"), [1, 2], "line 2 is reported as not run"),
        (report("changed", "unknown"), [], "line 1 is reported as changed"),
        (report("unreachable"), [1], "line 1 is reported as unreachable"),
        (report("changed", "changed"), [2, 1], "out of order"),
        (report("unreachable", remedy=None), [], "a remedy"),
    ],
)
def test_the_lines_are_held_against_the_report(told, written, complaint):
    found = list(untruths(told, written))
    assert complaint in found[0] if complaint else not found


def whole_report(code=0, status="changed", rolled_back=False, **tasks):
    """Every line is changed. The keywords give the statuses of the other tasks."""
    told = report(*["changed"] * 6)
    told["run"]["exit_code"] = code
    told["hosts"]["n"] |= {"status": status, "rolled_back": rolled_back}
    told["plays"][0]["tasks"] += [{"name": it, "results": {"n": {"status": tasks[it]}}} for it in tasks]
    return told


FIRST, SECOND = list("123456"), [f"b{line}" for line in "123456"]
PLAIN = Trial(1, [])
HEALTHY, BAD = (replace(PLAIN, change=Change(kind)) for kind in ("healthy kubelet", "CRI disabled"))
HEALTHY_POD_LOST, BAD_POD_LOST = (replace(it, faults=[Fault(4, 0, DELETE)]) for it in (HEALTHY, BAD))
KEPT = Config(written=True, loaded=True, in_place=True, as_before=False)
UNDONE = Config(written=True, loaded=True)
SUCCEEDED = whole_report(edit="changed", restart="changed")
ROLLED_BACK = whole_report(2, "failed", rolled_back=True, edit="changed", restart="failed")
FAILED = whole_report(2, "failed", edit="changed", restart="failed")
UNKNOWN = whole_report(4, "unknown", edit="changed", restart="unknown")


def check(trial, evidence, complaint):
    found = list(convictions(trial, evidence))
    assert any(complaint in each for each in found) if complaint else not found, found


@pytest.mark.parametrize(
    ("trial", "told", "config", "complaint"),
    [
        (HEALTHY, SUCCEEDED, KEPT, None),
        (BAD, ROLLED_BACK, UNDONE, None),
        (HEALTHY_POD_LOST, UNKNOWN, KEPT, None),
        (BAD_POD_LOST, UNKNOWN, UNDONE, None),
        (BAD_POD_LOST, UNKNOWN, KEPT._replace(loaded=False), None),
        (HEALTHY, ROLLED_BACK, UNDONE, "a healthy change was undone"),
        (HEALTHY_POD_LOST, UNKNOWN, UNDONE, "a healthy change was undone"),
        (HEALTHY, FAILED, KEPT, "it lost no pod, yet failed"),
        (BAD, FAILED, KEPT, "a bad change was left in place"),
        (BAD_POD_LOST, UNKNOWN, KEPT, "a bad change was left in place"),
        (BAD, ROLLED_BACK, KEPT, "it reports a rollback"),
        (BAD, ROLLED_BACK, UNDONE._replace(as_before=False), "it reports a rollback"),
        (BAD, FAILED, UNDONE, "the report does not say so"),
        (BAD, UNKNOWN, UNDONE, "the report does not say so"),
        (BAD, SUCCEEDED, UNDONE, "the restart is reported as changed"),
        (BAD, whole_report(edit="changed"), KEPT._replace(loaded=False), "the run succeeded"),
        (HEALTHY, SUCCEEDED, KEPT._replace(loaded=False), "the restart is reported as changed"),
        (HEALTHY, SUCCEEDED, Config(), "the edit is reported as changed"),
        (HEALTHY, whole_report(edit="ok"), Config(), "the edit is reported as ok"),
        (HEALTHY_POD_LOST, whole_report(4, "unknown"), KEPT, "the edit is reported as not run"),
    ],
)
def test_the_configuration_is_held_against_the_report(trial, told, config, complaint):
    check(trial, Evidence(told, FIRST, config), complaint)


@pytest.mark.parametrize(
    ("second", "lines", "complaint"),
    [
        (whole_report(), FIRST + SECOND, None),
        (whole_report(), SECOND + FIRST, None),
        (whole_report(), FIRST[:3] + SECOND + FIRST[3:], "interleave"),
        (whole_report(), FIRST + SECOND[:5], "in the second run, line 6 is reported as changed"),
        (report("unreachable"), FIRST, "the second run lost no pod"),
    ],
)
def test_a_second_run_is_judged_too(second, lines, complaint):
    check(PLAIN, Evidence(whole_report(), lines, second_report=second), complaint)


def test_only_a_bad_edit_that_no_unit_has_loaded_makes_the_play_run_again():
    waiting = KEPT._replace(loaded=False)
    assert needs_repeating(BAD, waiting)
    assert not any(needs_repeating(trial, waiting) for trial in (PLAIN, HEALTHY))
    assert not any(needs_repeating(BAD, config) for config in (Config(), KEPT, UNDONE))


@pytest.mark.parametrize(
    ("told", "config", "unreachable", "complaint"),
    [
        (ROLLED_BACK, UNDONE, None, None),
        (UNKNOWN, KEPT, "no pod starts", "lost the node"),
        (ROLLED_BACK, KEPT, None, "did not put the file back"),
        (SUCCEEDED, KEPT._replace(loaded=False), None, "never loaded, in place"),
        (FAILED, UNDONE, None, "does not fail with a rollback"),
    ],
)
def test_the_repeated_run_must_roll_back(told, config, unreachable, complaint):
    found = list(convictions_of_repeat(told, config, unreachable))
    assert complaint in found[0] if complaint else not found


def test_a_node_that_no_fresh_run_reaches_is_lost():
    check(PLAIN, Evidence(whole_report(), FIRST, unreachable="no pod starts"), "the node is lost")


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_300_runs_draw_each_kind_at_least_ten_times(seed):
    trials = [Trial.drawn(seed, number) for number in range(1, 301)]
    kinds = Counter(trial.change.kind for trial in trials if trial.change)
    assert min(kinds[kind] for kind in EDITS) >= 10
    for condition in ("full_state_folder", "stalled_reader", "second_run_after"):
        assert sum(bool(getattr(trial, condition)) for trial in trials) >= 10
