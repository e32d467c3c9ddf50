"""`--report FILE`: JUnit, JSON or a page, by the file's suffix."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TextIO

from runner.model.errors import KplayError
from runner.report.json_report import Document, write_json
from runner.report.junit import write_junit
from runner.report.page import write_page

Graphs = Sequence[Mapping[str, Any]]

_FORMATS: dict[str, Callable[[Document, Graphs, TextIO], None]] = {
    ".xml": lambda document, _, stream: write_junit(document, stream),
    ".json": lambda document, _, stream: write_json(document, stream),
    ".html": write_page,
}


def report_writer(path: Path) -> Callable[[Document, Graphs], None]:
    """Check the path now, before the run, and return what writes the report after it."""
    write_format = _FORMATS.get(path.suffix.lower())
    if write_format is None:
        raise KplayError(
            f"cannot tell the format of the report {path}", "End its name with .xml (JUnit), .json or .html."
        )
    if not os.path.isdir(path.parent):
        raise KplayError(f"cannot write the report {path}: there is no folder {path.parent}", "Create it.")
    if os.path.isdir(path) or not os.access(path if os.path.exists(path) else path.parent, os.W_OK):
        raise KplayError(f"cannot write the report {path}", "Name a file that you may write.")

    def write(document: Document, graphs: Graphs) -> None:
        try:
            with path.open("w", encoding="utf-8") as stream:
                write_format(document, graphs, stream)
        except OSError as error:
            raise KplayError(
                f"cannot write the report {path}: {error.strerror}", "The run itself is not affected."
            ) from error

    return write
