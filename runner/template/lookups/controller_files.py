"""The lookups that find and read the controller's files."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from runner.agent.convert import to_bool
from runner.template.file_search import candidates, find_file
from runner.template.scope import Scope
from runner.template.template_files import render_file
from runner.template.undefined import type_name
from runner.template.values import is_list, listed, settle, to_text


def locate(scope: Scope, folder: str, name: str) -> Path:
    scope.reads_outside(name)
    path = find_file(scope.search_path, folder, name)
    if path is None:
        tried = ", ".join(map(str, dict.fromkeys(candidates(scope.search_path, folder, name))))
        raise FileNotFoundError(f"there is no file {name!r}; looked for {tried}")
    return path


def read(scope: Scope, name: str) -> bytes:
    return scope.read_bytes(locate(scope, "files", name))


def file(scope: Scope, terms: list[Any], *, lstrip: bool = False, rstrip: bool = True) -> list[Any]:
    texts = unvault(scope, terms)
    texts = [text.lstrip() for text in texts] if lstrip else texts
    return [text.rstrip() for text in texts] if rstrip else texts


def unvault(scope: Scope, terms: list[Any]) -> list[str]:
    return [to_text(read(scope, term)) for term in terms]


def fileglob(scope: Scope, terms: list[Any]) -> list[Any]:
    import glob

    scope.reads_outside("files")
    found = []
    for term in terms:
        folder, pattern = os.path.split(term)
        for base in candidates(scope.search_path, "files", folder):
            matches = glob.glob(os.path.join(glob.escape(str(base)), pattern))
            if files := sorted(filter(os.path.isfile, matches)):
                found += files
                break
    return found


def first_found(
    scope: Scope,
    terms: list[Any],
    *,
    files: Any = (),
    paths: Any = (),
    skip: Any = False,
    subdir: str = "",
) -> list[Any]:
    scope.reads_outside("files")
    settings = {"files": files, "paths": paths, "skip": skip}
    names = list(_names(terms or [{}], settings))
    for name in names:
        if path := find_file(scope.search_path, subdir, name):
            return [os.path.normpath(path)]
    if to_bool(settings["skip"]):
        return []
    raise FileNotFoundError(
        f"no file was found among {', '.join(names) or 'no names'}; `skip: true` allows that"
    )


def _names(terms: Any, settings: dict[str, Any]) -> Iterator[str]:
    """The names to try. A term that is a dict changes `settings`, also for the terms after it."""
    for term in terms:
        if is_list(term):
            yield from _names(term, settings)
            continue
        if isinstance(term, Mapping):
            for unknown in term.keys() - settings.keys():
                raise ValueError(f"it has no option {unknown!r}")
            settings.update(term)
        elif not isinstance(term, str):
            raise TypeError(f"a term is a name, a list or a dictionary, not a {type_name(term)}")
        files = _split(term if isinstance(term, str) else settings["files"], ",;")
        folders = _split(settings["paths"], ",:;") or [""]
        yield from (os.path.join(folder, name) for folder in folders for name in files)


def _split(values: Any, separators: str) -> list[str]:
    return [
        part
        for value in listed(values)
        for part in (_split(value, separators) if is_list(value) else re.split(f"[{separators}]", value))
    ]


def template(
    scope: Scope,
    terms: list[Any],
    *,
    template_vars: Mapping[str, Any] | None = None,
    convert_data: Any = None,  # Like jinja2_native, it has no effect since ansible-core 2.19.
    jinja2_native: Any = None,
    trim_blocks: bool = True,
    variable_start_string: str | None = None,
    variable_end_string: str | None = None,
    comment_start_string: str | None = None,
    comment_end_string: str | None = None,
) -> list[Any]:
    options = {
        "trim_blocks": trim_blocks,
        "variable_start_string": variable_start_string,
        "variable_end_string": variable_end_string,
        "comment_start_string": comment_start_string,
        "comment_end_string": comment_end_string,
    }
    inner = scope.with_variables(template_vars or {})
    return [render_file(inner, locate(scope, "templates", name), options, name) for name in settle(terms)]


LOOKUPS: dict[str, Any] = {
    "file": file,
    "fileglob": fileglob,
    "first_found": first_found,
    "template": template,
    "unvault": unvault,
}
