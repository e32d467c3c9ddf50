"""The first and last words of a run: its header, and what needs attention, then the recap."""

import json
from collections.abc import Iterator

from runner.model.events import ExitCode, HostSummary, RunFinished, RunStarted, Status, Tally
from runner.report.grouping import count_of, name_some
from runner.report.plain import plain
from runner.report.style import BLANK, Line, indented, line, paragraph

NOT_FINISHED = "not finished"
ROLLED_BACK = "The node put back the files that this run had changed."


def header(run: RunStarted, verbosity: int) -> list[Line]:
    names = f" ({name_some(run.hosts, every=bool(verbosity))})" if run.hosts else ""
    fields = {
        "playbook": ", ".join(run.playbooks),
        "config": run.config,
        "inventory": ", ".join(run.inventory),
        "context": run.context,
        "namespace": run.namespace if run.context else None,
        "limit": run.limit,
        "nodes": f"{len(run.hosts)}{names}",
        "mode": "check (a dry run)" if run.check else None,
    }
    return [line(f"{name + ':':<11}{value}") for name, value in fields.items() if value]


def ending(run: RunFinished, verbosity: int) -> Iterator[Line]:
    if run.unconverged:
        yield from (BLANK, Line("NOT CONVERGED", "heading"))
    for entry in run.unconverged:
        yield line(f"{entry.task.name}: [{name_some(entry.hosts, every=bool(verbosity))}]", "changed")
        yield from indented(paragraph(entry.reason))
        if entry.task.position:
            yield line(f"  at {entry.task.position}", "quiet")
    if run.unpredicted:
        yield from (BLANK, Line(f"NOT PREDICTED ({count_of(len(run.unpredicted), 'task')})", "heading"))
    for unknown in run.unpredicted:
        yield line(f"{unknown.task.name}: [{name_some(unknown.hosts, every=bool(verbosity))}]", "skipped")
    if attention := list(_attention(run, verbosity)):
        yield from (BLANK, Line("NEEDS ATTENTION", "heading"), *attention)
    interrupted = ", interrupted" if run.exit_code is ExitCode.INTERRUPTED else ""
    yield from (
        BLANK,
        Line(f"PLAY RECAP ({count_of(len(run.hosts), 'node')}, {run.seconds:.1f}s{interrupted})", "heading"),
    )
    for host, summary in sorted(run.hosts.items()):
        yield line(f"{host} : {_counts(summary.tally)}", _recap_style(summary))
    if deferred := [host for host, summary in sorted(run.hosts.items()) if summary.status is Status.DEFERRED]:
        yield line(f"deferred: {name_some(deferred, every=bool(verbosity))}", "deferred")
    if stats := list(_custom_stats(run)):
        yield from (BLANK, Line("CUSTOM STATS", "heading"), *stats)
    if run.undo_command:
        yield from (BLANK, line(f"To undo this run: {run.undo_command}", "remedy"))


def _custom_stats(run: RunFinished) -> Iterator[Line]:
    by_host = [(host, summary.stats) for host, summary in sorted(run.hosts.items())]
    for owner, stats in (*by_host, ("RUN", run.stats)):
        if stats:
            yield line(f"{owner}: {json.dumps(plain(stats), ensure_ascii=False, sort_keys=True)}")


def _attention(run: RunFinished, verbosity: int) -> Iterator[Line]:
    if run.halted:
        yield from paragraph(run.halted, "failed", "halted: ")
    groups: dict[tuple[Line, tuple[Line, ...]], list[str]] = {}
    for host, summary in sorted(run.hosts.items()):
        for entry in _concerns(summary):
            groups.setdefault(entry, []).append(host)
    for (label, lines), hosts in groups.items():
        count = f" ({count_of(len(hosts), 'node')})" if len(hosts) > 1 else ""
        yield line(f"{label.text}: [{name_some(hosts, every=bool(verbosity))}]{count}", label.style)
        yield from indented(lines)


def _concerns(summary: HostSummary) -> Iterator[tuple[Line, tuple[Line, ...]]]:
    lines = paragraph(summary.reason) if summary.reason else []
    if summary.rolled_back:
        lines.append(Line(ROLLED_BACK, "warning"))
    if summary.remedy:
        lines += paragraph(summary.remedy, "remedy")
    if lines or summary.status not in (Status.OK, Status.CHANGED, Status.SKIPPED):
        yield Line(summary.status or NOT_FINISHED, summary.status or "warning"), tuple(lines)
    for notice in summary.notices:
        yield Line("notice", "warning"), tuple(paragraph(notice))


def _counts(tally: Tally) -> str:
    return (
        f"ok={tally.ok} changed={tally.changed} unreachable={tally.unreachable} failed={tally.failed} "
        f"skipped={tally.skipped} rescued={tally.rescued} ignored={tally.ignored}"
    )


def _recap_style(summary: HostSummary) -> str:
    if summary.tally.failed or summary.tally.unreachable:
        return "failed"
    if summary.status in (None, Status.DEFERRED):
        return "warning"
    return "changed" if summary.tally.changed else "ok"
