"""One of Ansible's modules as it travels to a node: how it is to be run, and its code."""

import re
import shlex
from codecs import BOM_UTF8
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

from runner.agent.ansible import payload
from runner.agent.ansible.payload import JSON_ARGS_MARKER, Pack, Style
from runner.model.errors import KplayError

# The oldest way to import `module_utils`, which Ansible still takes.
_INCLUDE_COMMON = b"#<<INCLUDE_ANSIBLE_MODULE_COMMON>>"
_IMPORTS_MODULE_UTILS = re.compile(
    rb"\b(?:from|import) +(?:ansible\.|ansible_collections\.\w+\.\w+\.plugins\.|\.\.+ *)module_utils\b"
)
_POWERSHELL = re.compile(rb"(?im)^\s*#(?:AnsibleRequires|Requires) -|^# POWERSHELL_COMMON")
_CHECK_MODE = b"_ansible_check_mode"
_IMPORT = re.compile(rb"(?m)^\s*(?:import|from) +([A-Za-z]\w*)")


@dataclass(frozen=True)
class ModuleCode:
    style: Style
    uploads: Mapping[str, bytes | Path]
    knows_check_mode: bool
    interpreter: Sequence[str] = ()  # Its `#!` line.
    is_python: bool = False
    libraries: Sequence[str] = ()
    collections: frozenset[str] = field(default_factory=frozenset)  # Those of which it holds code.


def read_code(name: str, path: Path, pack: Callable[[str], Any], core: Callable[[], bytes]) -> ModuleCode:
    """`pack` has the bridge follow the imports of a Python source."""
    content = path.read_bytes()
    if b"\0" in content[:1024]:
        return ModuleCode("binary", {payload.MODULE: path}, _CHECK_MODE in content)
    content = content.removeprefix(BOM_UTF8)
    content = content.replace(_INCLUDE_COMMON, b"from ansible.module_utils.basic import *")
    if _IMPORTS_MODULE_UTILS.search(content):
        found = pack(content.decode(errors="surrogateescape"))
        packed = Pack(found["sources"], found["main"], tuple(found["imports"])).encode()
        folders = (each.split("/") for each in found["sources"] if each.startswith("ansible_collections/"))
        return ModuleCode(
            "module_utils",
            {payload.CORE: core(), payload.MODULE: packed},
            knows_check_mode=True,
            interpreter=_interpreter(content),
            is_python=True,
            libraries=found["libraries"],
            collections=frozenset(".".join(parts[1:3]) for parts in folders if len(parts) > 3),
        )
    if path.suffix == ".ps1" or _POWERSHELL.search(content) or path.with_suffix(".ps1").exists():
        raise KplayError(f"`{name}` is a module for Windows", "kplay runs only on Linux nodes.")
    return _script(name, path, content)


def _interpreter(content: bytes) -> list[str]:
    first_line = content.partition(b"\n")[0].decode(errors="surrogateescape")
    return shlex.split(first_line[2:], comments=True) if first_line.startswith("#!") else []


def _script(name: str, path: Path, content: bytes) -> ModuleCode:
    if not (interpreter := _interpreter(content)):
        raise KplayError(
            f"the module `{name}` does not say what runs it",
            f"Begin {path} with a line such as `#!/bin/sh` or `#!/usr/bin/python`.",
        )
    if content.partition(b"\n")[0].endswith(b"\r"):  # Saved on Windows, which no shell takes.
        content = content.replace(b"\r\n", b"\n")
    style: Style = "want_json" if b"WANT_JSON" in content else "key_value"
    is_python = any(PurePosixPath(word).name.startswith("python") for word in interpreter[:3])
    return ModuleCode(
        "json_args" if JSON_ARGS_MARKER in content else style,
        {payload.MODULE: content},
        knows_check_mode=_CHECK_MODE in content,
        interpreter=interpreter,
        is_python=is_python,
        libraries=sorted({found.decode() for found in _IMPORT.findall(content)}) if is_python else (),
    )
