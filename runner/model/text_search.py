"""Searches for many texts at once. Neither adding one nor searching slows down as they grow in number."""

import os
from bisect import bisect_left, insort
from collections.abc import Iterator

from runner.model.unquoting import Span

SHORTEST = 4
_FEW = 64  # Up to here, a search in C for each prefix beats one pass in Python.


class TextSet:
    """Texts of at least SHORTEST characters."""

    def __init__(self) -> None:
        self._texts: set[str] = set()
        self._lengths: dict[str, tuple[int, ...]] = {}  # By prefix. Tuples, as a thread may add meanwhile.

    def __bool__(self) -> bool:
        return bool(self._texts)

    def add(self, text: str) -> None:
        self._texts.add(text)
        lengths = self._lengths.get(text[:SHORTEST], ())
        if len(text) not in lengths:
            self._lengths[text[:SHORTEST]] = (*lengths, len(text))

    def find(self, text: str) -> Iterator[Span]:
        """Every occurrence of every member, even where they overlap."""
        for start in self._candidates(text):
            for length in self._lengths[text[start : start + SHORTEST]]:
                if start + length <= len(text) and text[start : start + length] in self._texts:
                    yield start, start + length

    def _candidates(self, text: str) -> Iterator[int]:
        prefixes = self._lengths
        if len(prefixes) > min(_FEW, len(text)):
            yield from (at for at in range(len(text)) if text[at : at + SHORTEST] in prefixes)
            return
        for prefix in list(prefixes):
            at = -1
            while (at := text.find(prefix, at + 1)) >= 0:
                yield at


class Beginnings:
    """Tells how far a text agrees with the start of any member."""

    def __init__(self) -> None:
        self._sorted: list[str] = []
        self.longest = 0

    def add(self, text: str) -> None:
        insort(self._sorted, text)
        self.longest = max(self.longest, len(text))

    def shared_with(self, text: str) -> int:
        at = bisect_left(self._sorted, text)
        neighbours = self._sorted[max(at - 1, 0) : at + 1]
        shared = (os.path.commonprefix([text, each]) for each in neighbours)  # noqa: RUF071 - No paths.
        return max(map(len, shared), default=0)
