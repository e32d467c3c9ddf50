"""An error as users see it: the cause, the place with an excerpt, and the remedy."""

import itertools
import os

from runner.model.errors import KplayError, LoadErrors
from runner.model.secrets import Secrets
from runner.model.source import Position
from runner.report.escape import one_line
from runner.report.style import Line, display_width, indented, line, paint, paragraph

_EXCERPT_WIDTH = 120


def format_error(error: KplayError, secrets: Secrets, colour: bool, label: str = "error") -> str:
    """The text to print, with no newline at its end."""
    if isinstance(error, LoadErrors):
        return "\n\n".join(format_error(single, secrets, colour, label) for single in error.errors)
    lines = paragraph(secrets.mask(error.message), "failed" if label == "error" else "warning", f"{label}: ")
    if position := error.position:
        lines += indented([line(secrets.mask(f"at {position}"), "quiet"), *_excerpt(position, secrets)])
    if error.remedy:
        lines += indented(paragraph(secrets.mask(error.remedy), "remedy"))
    return paint(lines, colour)


def _excerpt(position: Position, secrets: Secrets) -> list[Line]:
    if secrets.is_secret_file(position.path):
        return [line("(no excerpt: the file is encrypted)", "quiet")]
    source = _source_line(position)
    if not source.strip():
        return []
    # Mask before cutting, so that no cut falls inside a secret.
    masked = secrets.mask(source)
    column = min(len(secrets.mask(source[: position.column - 1])), len(masked))
    start = max(column - _EXCERPT_WIDTH // 2, 0) if len(masked) > _EXCERPT_WIDTH else 0
    end = start + _EXCERPT_WIDTH
    before = ("..." if start else "") + one_line(masked[start:column])
    after = one_line(masked[column:end]) + ("..." if masked[end:] else "")
    margin = " " * len(str(position.line))
    return [
        Line(f"{position.line} | {before}{after}"),
        Line(f"{margin} | {' ' * display_width(before)}^", "heading"),
    ]


def _source_line(position: Position) -> str:
    if not os.path.isfile(position.path):  # The command line, or a pipe that is already drained.
        return ""
    try:
        with open(position.path, encoding="utf-8-sig", errors="surrogateescape") as file:
            return next(itertools.islice(file, max(position.line - 1, 0), None), "").rstrip("\n")
    except OSError:
        return ""
