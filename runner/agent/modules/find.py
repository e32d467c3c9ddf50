"""List the files, folders or links that meet every given condition."""

import fnmatch
import os
import re
import stat
import time
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, Literal

from runner.agent.context import Context
from runner.agent.host.files.attributes import group_name, user_name
from runner.agent.host.files.content import OnDisk, digest
from runner.agent.host.files.editing import pattern
from runner.agent.host.files.modes import resolve_mode
from runner.agent.host.files.stat_info import Algorithm, status_fields
from runner.agent.result import Failure, Result
from runner.agent.spec import HostPath, Parameters, param

EXAMPLE = """
- name: Find old logs
  find:
    paths: /var/log
    patterns: "*.gz"
    age: 4w
    recurse: true
  register: old_logs
"""
RETURNS = {
    "files": "One mapping for each match, with `path` and most of the keys of `stat`.",
    "matched": "How many matched.",
    "examined": "How many were looked at.",
    "skipped_paths": "Each path that could not be read, and why.",
}
_SECONDS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_BYTES = {"": 1, "b": 1, "k": 1 << 10, "m": 1 << 20, "g": 1 << 30, "t": 1 << 40}
_KINDS = {"file": stat.S_IFREG, "directory": stat.S_IFDIR, "link": stat.S_IFLNK}

Test = Callable[[str, os.stat_result], object]


class Params(Parameters):
    paths: list[HostPath] = param("The folders to search.", aliases=("name", "path"))
    patterns: list[str] = param("Keep names that match one of these.", [], aliases=("pattern",))
    excludes: list[str] = param("Drop names that match one of these.", [], aliases=("exclude",))
    use_regex: bool = param("The patterns are regular expressions, not globs.", False)
    file_type: Literal["any", "directory", "file", "link"] = param("The kind to look for.", "file")
    hidden: bool = param("Include names that start with a dot.", False)
    recurse: bool = param("Search folders within folders.", False)
    depth: int | None = param("With `recurse`, how many levels to search.", None)
    follow: bool = param("Search the folders that symbolic links name.", False)
    age: str | None = param("At least this old (`2d`; s, m, h, d or w), or at most if negative.", None)
    age_stamp: Literal["atime", "ctime", "mtime"] = param("The time that `age` goes by.", "mtime")
    size: str | None = param("At least this large (`1m`; b, k, m, g or t), or at most if negative.", None)
    contains: str | None = param("A regular expression that the start of some line must match.", None)
    read_whole_file: bool = param("Look for `contains` anywhere in the whole text.", False)
    encoding: str | None = param("The files' encoding, for `contains`.", None)
    mode: Any = param("Permissions to look for, in octal or symbolic form.", None)
    exact_mode: bool = param("`mode` must be equal. If false, any of its bits will do.", True)
    get_checksum: bool = param("Return each file's `checksum`.", False)
    checksum_algorithm: Algorithm = param("Which checksum.", "sha1", aliases=("checksum", "checksum_algo"))
    limit: int | None = param("Stop after so many matches.", None)


def run(params: Params, context: Context) -> Result:
    if params.limit is not None and params.limit < 1:
        raise Failure("`limit` must be 1 or more", "Leave it out to have no limit.")
    tests = list(_tests(params))
    owner, group = cache(user_name), cache(group_name)
    skipped: dict[str, str] = {}
    files: list[dict[str, Any]] = []
    examined, message = 0, "All paths examined"
    for path in (path for top in params.paths for path in _entries(top, params, skipped)):
        examined += 1
        try:
            status = os.lstat(path)
            if not all(test(path, status) for test in tests):
                continue
            found = status_fields(path, status)
            if params.get_checksum and found["isreg"]:
                found["checksum"] = digest(OnDisk(path).chunks(), params.checksum_algorithm)
        except OSError as error:
            skipped[path] = str(error)
            continue
        files.append({**found, "pw_name": owner(status.st_uid) or "", "gr_name": group(status.st_gid) or ""})
        if len(files) == params.limit:
            message = "Limit of matches reached"
            break
    for path, reason in skipped.items():
        context.warn(f"Skipped {path}: {reason}")
        message = "Not all paths examined, check warnings for details"
    return Result(files=files, matched=len(files), examined=examined, skipped_paths=skipped, msg=message)


def _entries(top: str, params: Params, skipped: dict[str, str]) -> Iterator[str]:
    if not os.path.isdir(top):
        skipped[top] = f"'{top}' is not a directory"
        return
    levels = params.depth or float("inf") if params.recurse else 1
    pending = [(top, 1)]  # Not `os.walk`, which is recursive before Python 3.12.
    while pending:
        folder, level = pending.pop()
        try:
            inside = sorted(os.scandir(folder), key=lambda it: (_is_folder(it), it.name))
        except OSError as error:
            skipped[folder] = str(error)
            continue
        yield from (os.path.normpath(entry.path) for entry in inside)
        if level < levels:
            pending += [(it.path, level + 1) for it in reversed(inside) if _enters(it, params.follow)]


def _is_folder(entry: os.DirEntry[str]) -> bool:
    return os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()


def _enters(entry: os.DirEntry[str], follow: bool) -> bool:
    if not entry.is_symlink():
        return entry.is_dir()
    if not (follow and os.path.isdir(entry)):
        return False
    # A link to a folder above it would never end.
    here, there = os.path.realpath(os.path.dirname(entry.path)), os.path.realpath(entry)
    return not f"{here}/".startswith(there.rstrip("/") + "/")


def _tests(params: Params) -> Iterator[Test]:
    if not params.hidden:
        yield lambda path, _: not os.path.basename(path).startswith(".")
    if params.file_type != "any":
        yield lambda _, status: stat.S_IFMT(status.st_mode) == _KINDS[params.file_type]
    if params.patterns:
        wanted = _names("patterns", params.patterns, params.use_regex)
        yield lambda path, _: wanted(path)
    if params.excludes:
        unwanted = _names("excludes", params.excludes, params.use_regex)
        yield lambda path, _: not unwanted(path)
    if params.age is not None:
        old_enough, now = _bound("age", params.age, _SECONDS), time.time()
        yield lambda _, status: old_enough(now - getattr(status, f"st_{params.age_stamp}"))
    if params.size is not None:
        large_enough = _bound("size", params.size, _BYTES)
        yield lambda _, status: not stat.S_ISREG(status.st_mode) or large_enough(status.st_size)
    if params.mode is not None:
        bits = resolve_mode(params.mode, 0)
        yield lambda _, it: stat.S_IMODE(it.st_mode) == bits if params.exact_mode else it.st_mode & bits
    if params.contains is not None and params.file_type == "file":
        text = pattern("contains", params.contains)
        yield lambda path, _: _contains(path, text, params)


def _names(name: str, sources: list[str], use_regex: bool) -> Callable[[str], bool]:
    patterns = [pattern(name, source if use_regex else fnmatch.translate(source)) for source in sources]
    return lambda path: any(each.match(os.path.basename(path)) for each in patterns)


def _bound(name: str, text: str, units: dict[str, int]) -> Callable[[float], bool]:
    parts = re.fullmatch(r"(-?\d+)([a-z]?)", text.lower())
    if not parts or parts[2] not in units:
        raise Failure(f"`{name}` must be a whole number and one of {', '.join(''.join(units))}, not {text!r}")
    bound = int(parts[1]) * units[parts[2]]
    return lambda amount: amount >= bound if bound >= 0 else amount <= -bound


def _contains(path: str, text: re.Pattern[str], params: Params) -> bool:
    try:
        with open(path, encoding=params.encoding or "utf-8", errors="surrogateescape") as file:
            return bool(text.search(file.read())) if params.read_whole_file else any(map(text.match, file))
    except (LookupError, UnicodeError) as error:
        raise Failure(f"cannot read {path} as {params.encoding}: {error}") from None
