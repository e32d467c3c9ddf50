"""Plain columns, as kubectl prints them."""

import unicodedata
from collections.abc import Iterable, Sequence
from typing import TextIO

from runner.report.escape import one_line

_GAP = 3


def print_table(stream: TextIO, headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = [[one_line(str(cell)) for cell in row] for row in (headers, *rows)]
    widths = [max(map(display_width, column)) + _GAP for column in zip(*table, strict=True)]
    for row in table:
        cells = (cell + " " * (width - display_width(cell)) for cell, width in zip(row, widths, strict=True))
        stream.write("".join(cells).rstrip() + "\n")


def display_width(text: str) -> int:
    return sum(
        0 if unicodedata.combining(character) else 2 if unicodedata.east_asian_width(character) in "WF" else 1
        for character in text
    )
