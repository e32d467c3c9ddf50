"""Puts the hosts with the same result on one line, so that the odd one stands out."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from runner.agent.spelling import first_few
from runner.model.events import Status, TaskFinished
from runner.report.details import Block, details, flags
from runner.report.style import Line, indented, line

_NAMES_SHOWN = 6
_SHORT_BLOCK = 2  # Lines that are quicker to read again than to look up.
_ORDER = (Status.SKIPPED, Status.OK, Status.CHANGED, Status.FAILED, Status.UNREACHABLE, Status.UNKNOWN)


class _Look(NamedTuple):
    """All that is printed of a result, but for its host."""

    status: Status
    delegate: str | None
    flags: tuple[str, ...]
    blocks: tuple[Block, ...]


class ResultGrouper:
    """Folds the results of one task, which may come in several rounds."""

    def __init__(self, verbosity: int) -> None:
        self._verbosity = verbosity
        self._first_with: dict[Block, str] = {}

    def fold(self, results: Iterable[TaskFinished]) -> Iterator[Line]:
        groups: dict[tuple[_Look, str], list[str]] = {}
        for result in sorted(results, key=lambda result: result.host):
            apart = result.host if self._verbosity else ""
            groups.setdefault((self._look(result), apart), []).append(result.host)
        for (look, _), hosts in sorted(
            groups.items(), key=lambda group: (_ORDER.index(group[0][0].status), -len(group[1]))
        ):
            delegate = f" -> {look.delegate}" if look.delegate else ""
            count = [count_of(len(hosts), "node")] if len(hosts) > 1 else []
            yield line(
                f"{look.status}: [{name_some(hosts)}{delegate}]{flags([*count, *look.flags])}", look.status
            )
            for block in look.blocks:
                yield from indented(self._once(block, hosts[0]))

    def _look(self, result: TaskFinished) -> _Look:
        outcome = result.outcome
        words = (*outcome.notes, *["ignored"] * result.ignored, *["rescued"] * result.rescued)
        return _Look(outcome.status, result.delegate, words, details(outcome, self._verbosity))

    def _once(self, block: Block, host: str) -> Sequence[Line]:
        if self._verbosity or len(block) <= _SHORT_BLOCK:
            return block
        first = self._first_with.setdefault(block, host)
        if first == host:
            return block
        return [block[0], line(f"... the rest as for {first}", "quiet")]


def name_some(hosts: Sequence[str], every: bool = False) -> str:
    if every or len(hosts) <= _NAMES_SHOWN:
        return ", ".join(hosts)
    return first_few(hosts, _NAMES_SHOWN // 2)


def count_of(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"
