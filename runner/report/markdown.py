"""Markdown for a pull request's comment: the verdict, the nodes, and what changed or went wrong.

Text from nodes and playbooks stands only in code, where it cannot mention a person, link or embed.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import TextIO

from runner.model.events import ExitCode, TaskFinished, TaskInfo
from runner.report.escape import one_line
from runner.report.grouping import ResultGrouper, count_of, name_some
from runner.report.json_report import Document
from runner.report.plain import outcome_from_fields
from runner.report.style import Line, indented, line, paragraph
from runner.report.summary import NOT_FINISHED, ROLLED_BACK

MAX_LENGTH = 60_000  # GitHub takes 65,536 characters, and whoever posts it may add some.
_BLOCK_LINES = 60
_LINE_LENGTH = 300
_TABLE_ROWS = 20
_COUNTS = ("ok", "changed", "failed", "unreachable", "skipped")


def write_markdown(document: Document, stream: TextIO) -> None:
    room, left_out = MAX_LENGTH, 0
    for part in _parts(document):
        if left_out or len(part) > room:
            left_out += 1
        else:
            room -= stream.write(f"{part}\n\n")
    if left_out:
        stream.write(f"Left out for length: {count_of(left_out, 'section')}. The other reports have all.\n")


def _parts(document: Document) -> Iterator[str]:
    run = document["run"]
    yield f"### kplay {_code(', '.join(run['playbooks']))}: {_verdict(document)}"
    facts = [f"{name} {_code(run[name])}" for name in ("context", "limit") if run[name]]
    kind = "Dry run" if run["check"] else "Run"
    yield ", ".join([f"{kind} {_code(run['id'])}", *facts, f"{run['seconds'] or 0:.1f}s"])
    yield _table(document["hosts"])
    lists = {
        "Needs attention": _attention(document),
        "Not converged": _tasks(document["unconverged"]),
        "Not predicted": _tasks(document.get("unpredicted", ())),
        "Warnings": (each for notice in document["warnings"] for each in paragraph(notice["message"])),
    }
    for title, lines in lists.items():
        if shown := list(lines):
            yield f"**{title}**\n\n{_block(shown)}"
    for play in (play for play in document["plays"] if not play["verifying"]):
        for task in play["tasks"]:
            if shown := _results(task):
                yield f"{_code(task['name'])}\n\n{_block(shown)}"


def _verdict(document: Document) -> str:
    run, hosts = document["run"], document["hosts"].values()
    changed = sum(1 for host in hosts if host["recap"]["changed"])
    changes = f"{changed} of {count_of(len(hosts), 'node')} {'would change' if run['check'] else 'changed'}"
    if (code := run["exit_code"]) == ExitCode.OK:
        return changes
    return f"{NOT_FINISHED if code is None else ExitCode(code).name.lower().replace('_', ' ')}, {changes}"


def _table(hosts: Document) -> str:
    """Nodes with the same recap share a row, and the odd ones come first."""
    groups: dict[tuple[str, ...], list[str]] = {}
    for name, host in hosts.items():
        cells = (host["status"] or NOT_FINISHED, *(str(host["recap"][count]) for count in _COUNTS))
        groups.setdefault(cells, []).append(name)
    ordered = sorted(groups.items(), key=lambda group: (group[0][0] == "ok", len(group[1])))
    rows = [["Nodes", "Status", *_COUNTS], ["---", "---", *["--:"] * len(_COUNTS)]]
    rows += [[_code(name_some(names)).replace("|", r"\|"), *cells] for cells, names in ordered[:_TABLE_ROWS]]
    if others := sum(len(names) for _, names in ordered[_TABLE_ROWS:]):
        rows.append([f"and {others} more"])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _attention(document: Document) -> Iterator[Line]:
    if halted := document["run"]["halted"]:
        yield from paragraph(halted, label="halted: ")
    groups: dict[tuple[str, ...], list[str]] = {}
    for name, host in document["hosts"].items():
        undone = ROLLED_BACK if host["rolled_back"] else None
        if texts := tuple(filter(None, (host["reason"], undone, host["remedy"], *host["notices"]))):
            groups.setdefault((host["status"] or NOT_FINISHED, *texts), []).append(name)
    for (status, *concerns), names in groups.items():
        yield line(f"{status}: [{name_some(names)}]")
        yield from indented(each for concern in concerns for each in paragraph(concern))


def _tasks(entries: Iterable[Document]) -> Iterator[Line]:
    for entry in entries:
        yield line(f"{entry['task']['name']}: [{name_some(entry['hosts'])}]")
        yield from indented(paragraph(entry["reason"])) if "reason" in entry else ()


def _results(task: Document) -> list[Line]:
    """As the terminal folds them, without the nodes on which there is nothing to see."""
    info = TaskInfo(0, task["name"], task["action"])
    results = (
        TaskFinished(
            info,
            host,
            outcome_from_fields(result),
            **{name: result[name] for name in ("delegate", "ignored", "rescued") if name in result},
        )
        for host, result in task["results"].items()
        if result["status"] not in ("ok", "skipped") or "warnings" in result
    )
    return list(ResultGrouper(0).fold(results))


def _block(lines: Sequence[Line]) -> str:
    texts = [_cut(_with_margin(each)) for each in lines[:_BLOCK_LINES]]
    if len(lines) > _BLOCK_LINES:
        texts.append(f" ... and {len(lines) - _BLOCK_LINES} more lines")
    text = "\n".join(texts)
    fence = _backticks_for(text).ljust(3, "`")
    return f"{fence}diff\n{text}\n{fence}"


def _with_margin(shown: Line) -> str:
    """The margin holds a diff's sign, for its colour. No text starts a line, where bots look for commands."""
    if shown.style not in ("added", "removed"):
        return f" {shown.text}"
    sign = shown.text.lstrip()[0]
    return sign + shown.text.replace(sign, " ", 1)


def _code(text: str) -> str:
    text = _cut(one_line(text))
    ticks = _backticks_for(text)
    return f"{ticks} {text} {ticks}" if "`" in text or not text else f"`{text}`"


def _backticks_for(text: str) -> str:
    return "`" + max(re.findall("`+", text), default="")


def _cut(text: str) -> str:
    return text if len(text) <= _LINE_LENGTH else f"{text[:_LINE_LENGTH]}..."
