"""Writes lines to a pipe or a terminal. A terminal also has one status line beneath them."""

from collections.abc import Sequence
from contextlib import suppress
from typing import TextIO

from runner.report.output_queue import is_behind
from runner.report.style import Line, is_terminal, line, paint, wants_colour

_ERASE = "\r\x1b[K"
_WRAP_OFF, _WRAP_ON = "\x1b[?7l", "\x1b[?7h"  # A status that wrapped could not be erased.


class Screen:
    def __init__(self, stream: TextIO) -> None:
        self.live = is_terminal(stream)
        self._stream = stream
        self._colour = wants_colour(stream)
        self._has_status = False

    def print(self, lines: Sequence[Line]) -> None:
        if lines:
            self.clear_status()
            self._write(paint(lines, self._colour) + "\n")

    def show_status(self, text: str) -> None:
        if is_behind(self._stream):  # After Ctrl-S, it would be stale by the time that it is shown.
            return
        self._write(_ERASE + _WRAP_OFF + paint([line(text, "quiet")], self._colour) + _WRAP_ON)
        self._has_status = True

    def clear_status(self) -> None:
        if self._has_status:
            self._write(_ERASE)
            self._has_status = False

    def _write(self, text: str) -> None:
        encoding = self._stream.encoding or "utf-8"
        with suppress(OSError):  # A full disk must not break off a rollout.
            self._stream.write(text.encode(encoding, "backslashreplace").decode(encoding))
            self._stream.flush()
