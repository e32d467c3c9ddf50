"""What must be true after a trial: the reports, held against what the node itself shows."""

from itertools import groupby
from typing import NamedTuple

from tests.soak.trial import EDIT_TASK, LINES, RESTART_TASK, SECOND_RUN

IN_DOUBT = "sent with an unknown one"
_TIMES_RUN = {"changed": [1], "unknown": [0, 1], IN_DOUBT: [0, 1], "failed": [0, 1]}


class Config(NamedTuple):
    """What became of the file that the trial edits."""

    written: bool = False
    loaded: bool = False  # Its unit was started on the edit.
    in_place: bool = False
    as_before: bool = True

    @property
    def undone(self):
        return self.written and not self.in_place

    @property
    def fate(self):
        if not self.written:
            return "never made"
        return f"{'loaded' if self.loaded else 'never loaded'}, {'undone' if self.undone else 'in place'}"


class Evidence(NamedTuple):
    report: dict
    lines: list[str]
    config: Config = Config()
    second_report: dict | None = None
    unreachable: str | None = None  # Why no fresh run got through.


def convictions(trial, evidence):
    report, lines, change = evidence.report, evidence.lines, trial.change
    if evidence.unreachable:
        yield f"the node is lost: {evidence.unreachable}"
    yield from untruths(report, [int(line) for line in lines if not line.startswith(SECOND_RUN)])
    if _failed(report) and trial.keeps_its_pod and (not change or change.edit.healthy):
        yield f"it lost no pod, yet failed: {_host(report)['reason']}"
    if _host(report)["rolled_back"] and not (evidence.config.undone and evidence.config.as_before):
        yield f"it reports a rollback, but the file is not put back: {evidence.config}"
    if change:
        yield from _of_the_change(trial, report, evidence.config)
    if evidence.second_report:
        yield from _of_the_second_run(trial, evidence.second_report, lines)


def needs_repeating(trial, config):
    """A bad edit waits for its restart. A user would run the play again, and so bring that about."""
    return bool(trial.change) and not trial.change.edit.healthy and config.in_place and not config.loaded


def convictions_of_repeat(report, config, unreachable):
    """No fault strikes the repeated run, so it must restart the unit, roll back and say so."""
    if unreachable:
        yield f"the repeated run lost the node: {unreachable}"
    if not config.as_before:
        yield f"the repeated run did not put the file back: the bad edit was {config.fate}"
    if not (_failed(report) and _host(report)["rolled_back"]):
        yield "the repeated run does not fail with a rollback"


def status(report, name):
    for play in report["plays"]:
        for task in play["tasks"]:
            if task["name"] == name and task["results"]:
                (result,) = task["results"].values()
                return result["status"]
    in_doubt = (_host(report)["reason"] or "").partition("may have run too:")[2]
    return IN_DOUBT if f"`{name}`" in in_doubt else "not run"


def untruths(report, written):
    """Each way in which the lines on the node belie the report."""
    host = _host(report)
    for line in LINES:
        told = status(report, str(line))
        if written.count(line) not in _TIMES_RUN.get(told, [0]):
            yield f"line {line} is reported as {told}, and was written {written.count(line)} times"
    if written != list(LINES[: len(written)]):
        yield f"the lines are out of order: {written}"
    if len(written) < len(LINES) and not (_failed(report) and host["reason"] and host["remedy"]):
        yield "lines are missing, but the run gives no failure with a reason and a remedy"


def _of_the_change(trial, report, config):
    host, healthy = _host(report), trial.change.edit.healthy
    edit, restart = status(report, EDIT_TASK), status(report, RESTART_TASK)
    if healthy and config.undone:
        yield "a healthy change was undone"
    # The guard acts on a restart. A run that breaks off before that is repeated: see `needs_repeating`.
    if not healthy and config.loaded and not config.as_before:
        yield "a bad change was left in place"
    if edit == "ok" or config.written not in _TIMES_RUN.get(edit, [0]):
        yield f"the edit is reported as {edit}, but was {config.fate}"
    if restart in ("ok", "changed") and not (config.loaded and healthy):
        yield f"the restart is reported as {restart}, but the {trial.change.kind} edit was {config.fate}"
    if not _failed(report) and not (healthy and config.loaded and config.in_place):
        yield f"the run succeeded, but the {trial.change.kind} edit was {config.fate}"
    heard_to_the_end = trial.keeps_its_pod or host["status"] == "failed"
    if config.undone and heard_to_the_end and not host["rolled_back"]:
        yield "the node rolled back, and the report does not say so"


def _of_the_second_run(trial, report, lines):
    written = [int(line.removeprefix(SECOND_RUN)) for line in lines if line.startswith(SECOND_RUN)]
    yield from (f"in the second run, {untruth}" for untruth in untruths(report, written))
    if len(list(groupby(lines, lambda line: line.startswith(SECOND_RUN)))) > 2:
        yield f"the lines of two runs interleave: {' '.join(lines)}"
    if _failed(report) and trial.second_run_keeps_its_pod:
        yield f"the second run lost no pod, yet failed: {_host(report)['reason']}"


def _host(report):
    (host,) = report["hosts"].values()
    return host


def _failed(report):
    return bool(report["run"]["exit_code"])
