"""What is said beneath a result: its cause, output, diffs and loop items."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from difflib import Match, SequenceMatcher
from functools import lru_cache
from typing import Any

from runner.agent.result import Diff
from runner.model.events import Outcome, Status
from runner.report.escape import printable
from runner.report.plain import own_values, plain
from runner.report.style import Line, indented, line, paragraph

TROUBLE = (Status.FAILED, Status.UNREACHABLE, Status.UNKNOWN)

_OUTPUT_LINES = 20
_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_DIFF_STYLES = {"+": "added", "-": "removed", "@": "hunk"}

Block = tuple[Line, ...]  # Lines that belong together, and that are not repeated for a second node.
_MAX_COMPARISONS = 5_000_000


def details(outcome: Outcome, verbosity: int = 0) -> tuple[Block, ...]:
    return tuple(tuple(block) for block in _blocks(outcome, verbosity) if block)


def flags(words: Sequence[str]) -> str:
    return f" ({'; '.join(words)})" if words else ""


def _blocks(outcome: Outcome, verbosity: int) -> Iterator[Sequence[Line]]:
    for item in outcome.items:
        beneath = details(item, verbosity) if verbosity or item.status is not Status.SKIPPED else ()
        if verbosity or beneath or item.notes or item.status not in (Status.OK, Status.SKIPPED):
            yield [line(f"{item.status}: item {item.label}{flags(item.notes)}", item.status)]
            yield from map(indented, beneath)
    told = any(item.message == outcome.message for item in outcome.items if item.status in TROUBLE)
    if (outcome.message or outcome.status in TROUBLE) and not told:
        yield _cause(outcome, verbosity)
    for warning in outcome.warnings:
        yield paragraph(warning, "warning", "warning: ")
    if outcome.shown:
        yield _values(outcome.shown)
    elif verbosity:
        yield _values(own_values(outcome, facts=verbosity > 1))
    yield from map(_diff, outcome.diffs)


def _cause(outcome: Outcome, verbosity: int) -> list[Line]:
    trouble = outcome.status in TROUBLE
    lines = paragraph(outcome.message, "failed" if trouble else "quiet") if outcome.message else []
    if outcome.position:
        lines.append(line(f"at {outcome.position}", "quiet"))
    if trouble and not verbosity:
        if outcome.values.get("rc"):
            lines.append(line(f"rc: {outcome.values['rc']}"))
        for name in ("stdout", "stderr"):
            output = str(outcome.values.get(name) or "").strip("\n")
            if output and output not in outcome.message:
                lines += paragraph(_tail(output), label=f"{name}: ")
    if outcome.remedy:
        lines += paragraph(outcome.remedy, "remedy")
    return lines


def _tail(output: str) -> str:
    lines = output.split("\n")
    if len(lines) <= _OUTPUT_LINES:
        return output
    return "\n".join(
        [f"... {len(lines) - _OUTPUT_LINES} earlier lines; -v shows them", *lines[-_OUTPUT_LINES:]]
    )


def _values(values: Mapping[str, Any]) -> list[Line]:
    lines: list[Line] = []
    for name, value in values.items():
        text = value if isinstance(value, str) and value else _as_json(value)
        label = line(f"{name}: ").text
        if "\n" in text:
            lines += [Line(label.rstrip()), *indented(paragraph(text))]
        else:
            lines += paragraph(text, label=label)
    return lines


def _as_json(value: object) -> str:
    data = plain(value)
    compact = json.dumps(data, ensure_ascii=False)
    return compact if len(compact) <= 80 else json.dumps(data, ensure_ascii=False, indent=2)


def _diff(diff: Diff) -> Sequence[Line]:
    lines = _compare(diff.get("path", ""), diff.get("before", ""), diff.get("after", ""))
    if prepared := diff.get("prepared"):
        heading = [line(diff["path"], "heading")] if diff.get("path") and not lines else []
        return [*lines, *heading, *map(_diff_line, prepared.rstrip("\n").split("\n"))]
    return lines


@lru_cache(maxsize=64)  # Most nodes have the same diff.
def _compare(path: str, before: str, after: str) -> Block:
    changes = list(hunks(_LINE.findall(before), _LINE.findall(after)))
    if not changes:
        return ()
    suffix = f": {path}" if path else ""
    lines = [line(f"--- before{suffix}", "heading"), line(f"+++ after{suffix}", "heading")]
    for change in changes:
        lines.append(_diff_line(change.removesuffix("\n")))
        if not change.endswith("\n"):
            lines.append(Line("\\ No newline at end of file", "quiet"))
    return tuple(lines)


def _diff_line(text: str) -> Line:
    return Line(printable(text), _DIFF_STYLES.get(text[:1], ""))


class _Matcher(SequenceMatcher[str]):
    """difflib can take minutes. Past the budget, what is not matched yet counts as replaced."""

    def __init__(self, before: Sequence[str], after: Sequence[str]) -> None:
        super().__init__(None, before, after)
        counts = Counter(after)
        for text in self.bpopular:  # type: ignore[attr-defined]
            del counts[text]
        self._costs = [1 + counts[text] for text in before]
        self._budget = _MAX_COMPARISONS

    def find_longest_match(
        self, alo: int = 0, ahi: int | None = None, blo: int = 0, bhi: int | None = None
    ) -> Match:
        self._budget -= sum(self._costs[alo:ahi])
        return super().find_longest_match(alo, ahi, blo, bhi) if self._budget >= 0 else Match(alo, blo, 0)


def hunks(before: Sequence[str], after: Sequence[str]) -> Iterator[str]:
    """Those of a unified diff, in bounded time: they are made on the event loop."""
    for group in _Matcher(before, after).get_grouped_opcodes():
        yield f"@@ -{_span(group[0][1], group[-1][2])} +{_span(group[0][3], group[-1][4])} @@\n"
        for tag, old_start, old_end, new_start, new_end in group:
            yield from ((" " if tag == "equal" else "-") + text for text in before[old_start:old_end])
            yield from ("+" + text for text in after[new_start:new_end] if tag != "equal")


def _span(start: int, end: int) -> str:
    length = end - start
    return str(start + 1) if length == 1 else f"{start + 1 if length else start},{length}"
