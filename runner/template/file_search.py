"""Where a file that a task names is looked for."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

SearchPath = Iterable[str | Path]


def candidates(search_path: SearchPath, folder: str, name: str) -> Iterator[Path]:
    path = Path(os.path.expanduser(name))
    if path.is_absolute():
        yield path
        return
    for base in search_path:
        if path.parts[:1] != (folder,):
            yield Path(base, folder, path)
        yield Path(base, path)


def find_file(search_path: SearchPath, folder: str, name: str) -> Path | None:
    """The first of `<base>/<folder>/<name>` and `<base>/<name>` that exists, for each base in turn."""
    return next((path for path in candidates(search_path, folder, name) if os.path.exists(path)), None)
