"""Where a file that a task names is looked for."""

import os
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path

SearchPath = Iterable[str | Path]


def candidates(search_path: SearchPath, folder: str, name: str) -> Sequence[Path]:
    return _candidates(tuple(search_path), folder, os.path.expanduser(name))


@lru_cache(maxsize=1024)  # Every host asks the same, and building a path costs more than looking for it.
def _candidates(search_path: tuple[str | Path, ...], folder: str, name: str) -> Sequence[Path]:
    path = Path(name)
    if path.is_absolute():
        return (path,)
    subfolders = ("",) if path.parts[:1] == (folder,) else (folder, "")
    return tuple(Path(base, subfolder, path) for base in search_path for subfolder in subfolders)


def find_file(search_path: SearchPath, folder: str, name: str) -> Path | None:
    """The first of `<base>/<folder>/<name>` and `<base>/<name>` that exists, for each base in turn."""
    return next((path for path in candidates(search_path, folder, name) if os.path.exists(path)), None)
