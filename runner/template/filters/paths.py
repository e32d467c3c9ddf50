"""Filters on paths. Those that touch a disk see the controller's."""

import ntpath
import os
from typing import Any

from runner.template.render_stack import current_scope
from runner.template.undefined import type_name
from runner.template.values import is_list


def path_join(paths: Any) -> str:
    if isinstance(paths, str):
        return paths
    if not is_list(paths):
        raise TypeError(f"it takes a string or a list, not a {type_name(paths)}")
    return str(os.path.join(*paths))


def commonpath(paths: Any) -> str:
    if not is_list(paths):
        raise TypeError(f"it takes a list, not a {type_name(paths)}")
    return str(os.path.commonpath(paths))


def fileglob(pattern: str) -> list[str]:
    import glob

    current_scope().reads_outside(pattern)
    return sorted(path for path in glob.glob(pattern) if os.path.isfile(path))


def realpath(path: str) -> str:
    current_scope().reads_outside(path)
    return os.path.realpath(path)


FILTERS: dict[str, Any] = {
    "basename": os.path.basename,
    "commonpath": commonpath,
    "dirname": os.path.dirname,
    "expanduser": os.path.expanduser,
    "expandvars": os.path.expandvars,
    "fileglob": fileglob,
    "normpath": os.path.normpath,
    "path_join": path_join,
    "realpath": realpath,
    "relpath": os.path.relpath,
    "splitext": os.path.splitext,
    "win_basename": ntpath.basename,
    "win_dirname": ntpath.dirname,
    "win_splitdrive": ntpath.splitdrive,
}
