"""`kplay status` for people: a table that fits 80 columns, and beneath it the drift and the deferrals."""

import io
import textwrap
from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import itemgetter

from runner.cli.durations import UNIT_SECONDS
from runner.fleet.status import NodeStatus
from runner.kube.nodes.checks import Check
from runner.kube.nodes.records import Record, seconds_of
from runner.report.escape import one_line
from runner.report.grouping import count_of, name_some
from runner.report.style import display_width, print_table

WIDTH = 80
_HEADERS = ("NODE", "PLAYBOOK", "OUTCOME", "AGE", "STATE")
_WIDE_HEADERS = ("NODE", "PLAYBOOK", "OUTCOME", "WHEN", "BY", "DIGEST", "VERSION", "CHECKED", "STATE")

Row = Sequence[str]


def status_lines(statuses: Sequence[NodeStatus], now: float, wide: bool) -> list[str]:
    if wide:
        table = _columns(_WIDE_HEADERS, list(map(_wide_row, statuses)))
    else:
        table = _narrow([_row(status, now) for status in statuses])
    return [*table, *_findings(statuses, wide)]


def _narrow(rows: Sequence[Row]) -> list[str]:
    """No name is cut: where names are long, the playbook's or else the node's becomes a heading."""
    for table in (_columns(_HEADERS, rows), _under_headings(rows, _HEADERS.index("PLAYBOOK"), "")):
        if max(map(display_width, table)) <= WIDTH:
            return table
    return _under_headings(rows, _HEADERS.index("NODE"), "  ")


def _under_headings(rows: Sequence[Row], column: int, indent: str) -> list[str]:
    rows = sorted(rows, key=itemgetter(column))
    headers, *others = ([*row[:column], *row[column + 1 :]] for row in (_HEADERS, *rows))
    first, *lines = (indent + text for text in _columns(headers, others))
    table = [first]
    for heading, group in groupby(zip(rows, lines, strict=True), lambda pair: pair[0][column]):
        table += [f"{one_line(heading)}:", *(text for _, text in group)]
    return table


def _columns(headers: Row, rows: Sequence[Row]) -> list[str]:
    printed = io.StringIO()
    print_table(printed, headers, rows)
    return printed.getvalue().splitlines()


def _row(status: NodeStatus, now: float) -> Row:
    record = status.record
    details = (_outcome(record), _age(record.time, now)) if record else "--"
    return (status.node, status.playbook, *details, status.state)


def _wide_row(status: NodeStatus) -> Row:
    record = status.record
    details = (_outcome(record), record.time, record.user, record.digest or "-") if record else "----"
    checked = status.check.time if status.check else "-"
    return (status.node, status.playbook, *details, status.version, checked, status.state)


def _outcome(record: Record) -> str:
    return ", ".join([record.outcome, *record.remarks])


def _age(time: str, now: float) -> str:
    if (then := seconds_of(time)) is None:
        return "-"
    seconds = max(int(now - then), 0)
    unit = next((unit for unit, size in UNIT_SECONDS.items() if seconds >= 2 * size), "s")
    return f"{seconds // UNIT_SECONDS[unit]}{unit}"


def _findings(statuses: Sequence[NodeStatus], every_node: bool) -> Iterator[str]:
    """Nodes with the same finding share it."""
    nodes_with: dict[tuple[str, ...], list[str]] = {}
    for status in statuses:
        for finding in _findings_of(status.playbook, status.check) if status.check else ():
            nodes_with.setdefault(finding, []).append(status.node)
        if deferral := status.deferral:
            nodes_with.setdefault((f"{status.playbook} is deferred", deferral.reason), []).append(status.node)
    for (heading, *details), nodes in nodes_with.items():
        yield ""
        yield from _wrapped(f"{heading}: [{name_some(nodes, every_node)}]", "")
        for detail in details:
            yield from _wrapped(detail, "  ")


def _findings_of(playbook: str, check: Check) -> Iterator[tuple[str, ...]]:
    if drift := check.drift:
        unnamed = drift.count - len(drift.tasks)
        yield (
            f"{playbook} drifted since {drift.since}",
            *drift.tasks,
            *[f"and {unnamed} more"] * (unnamed > 0),
        )
    if not check.outcome.succeeded:
        yield (f"{playbook} was not checked to its end at {check.time} ({check.outcome})",)
    if check.unpredicted:
        yield (f"{playbook} has {count_of(check.unpredicted, 'task')} that the check cannot predict",)


def _wrapped(text: str, indent: str) -> list[str]:
    return textwrap.wrap(
        one_line(text), WIDTH, initial_indent=indent, subsequent_indent="    ", break_on_hyphens=False
    )
