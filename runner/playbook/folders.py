"""Lists the files under one of the author's folders, however deep."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path


def _readable_entries(folder: Path) -> list[Path]:
    return sorted(folder.iterdir()) if os.access(folder, os.R_OK) else []


def walk_files(top: Path, entries: Callable[[Path], list[Path]] = _readable_entries) -> Iterator[Path]:
    """Links are followed, but not in circles. `rglob` and `os.walk` would recurse."""
    pending: list[tuple[Path, tuple[tuple[int, int], ...]]] = [(top, ())]
    while pending:
        path, above = pending.pop()
        if os.path.isfile(path):
            yield path
        elif os.path.isdir(path):
            status = path.stat()
            if (folder := (status.st_dev, status.st_ino)) not in above:
                pending += [(entry, (*above, folder)) for entry in reversed(entries(path))]
