"""What a transaction does to the installed packages, and how that is predicted without a fresh index."""

import os
import time
from collections.abc import Iterable, Set
from typing import Any, NamedTuple

from runner.agent.result import Diff, Missing

FRESH_FOR = 3600  # Seconds for which check mode takes an index's word that a package does not exist.


class Changes(NamedTuple):
    """One line a package. An upgrade takes one version away and brings another."""

    gone: Set[str] = frozenset()
    new: Set[str] = frozenset()

    @classmethod
    def between(cls, before: Iterable[str], after: Iterable[str]) -> "Changes":
        old, new = set(before), set(after)
        return cls(old - new, new - old)

    def __bool__(self) -> bool:
        return bool(self.gone or self.new)

    def __or__(self, other: "Changes") -> "Changes":
        return Changes(self.gone | other.gone, self.new | other.new)

    def diffs(self) -> list[Diff]:
        before, after = ("".join(f"{line}\n" for line in sorted(lines)) for lines in self)
        return [Diff(path="packages", before=before, after=after)] if self else []


class NotInIndex(Missing):
    """No repository offers a package, as far as the node's index knows."""

    def __init__(self, message: str, **values: Any) -> None:
        super().__init__(message, "Check the name and version, and the node's repositories.", **values)


def is_fresh(index_files: Iterable[str]) -> bool:
    return any(time.time() - os.stat(path).st_mtime < FRESH_FOR for path in index_files)
