"""What one command printed on each node, with equal results folded and the odd ones last."""

from collections.abc import Iterator, Mapping
from typing import Any

from runner.model.events import Outcome, Status
from runner.report.details import flags
from runner.report.grouping import count_of, name_some
from runner.report.plain import plain
from runner.report.style import Line, indented, line, paragraph


def folded_outputs(outcomes: Mapping[str, Outcome], unfold: bool = False) -> Iterator[Line]:
    groups: dict[tuple[str, str, tuple[Line, ...], str], list[str]] = {}
    for host, outcome in sorted(outcomes.items()):
        code = f"exit code {outcome.values['rc']}" if outcome.values.get("rc") else ""
        groups.setdefault((_status(outcome), code, tuple(_body(outcome)), host * unfold), []).append(host)
    for (status, code, body, _), hosts in sorted(groups.items(), key=lambda group: -len(group[1])):
        words = [count_of(len(hosts), "node")] * (len(hosts) > 1) + [code] * bool(code)
        yield line(f"{status}: [{name_some(hosts)}]{flags(words)}", status)
        yield from indented(body)


def output_fields(outcome: Outcome) -> Any:
    streams = {name: outcome.values.get(name) for name in ("rc", "stdout", "stderr")}
    return plain({"status": _status(outcome), **streams, "message": _message(outcome) or None})


def _status(outcome: Outcome) -> str:
    """Whether a command changed anything cannot be told."""
    return (Status.OK if outcome.status is Status.CHANGED else outcome.status).value


def _message(outcome: Outcome) -> str:
    """That of a command which ran to its end only repeats the exit code."""
    return "" if outcome.values.get("end") else outcome.message


def _body(outcome: Outcome) -> Iterator[Line]:
    parts = (
        (outcome.values.get("stdout"), "", ""),
        (outcome.values.get("stderr"), "warning", "stderr: "),
        (_message(outcome), "failed", ""),
        (outcome.remedy, "remedy", ""),
    )
    for text, style, label in parts:
        yield from paragraph(str(text), style, label) if text else ()
