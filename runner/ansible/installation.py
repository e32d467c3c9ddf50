"""Finds the Python that can import the user's Ansible."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path

from runner.ansible.errors import INSTALL_ANSIBLE, NoAnsible

OLDEST = (2, 19)
CHOICE = "KPLAY_ANSIBLE"

_PYTHON = re.compile(r"(python|pypy)[\d.]*")
_VERSION_SECONDS = 60
_REMEDY = f"Run `{INSTALL_ANSIBLE}`, or put the `ansible-playbook` of ansible-core 2.19 or later on PATH."


@dataclass(frozen=True)
class Installation:
    python: Sequence[str]  # The interpreter, with its options.
    found_by: str
    library: str = ""  # The folder that holds `ansible`, where a wrapper may have added it to the path.
    environment: Mapping[str, str] = field(default_factory=dict)  # What a wrapper may have set.


def find_installation() -> Installation:
    """kplay's own interpreter if it has a recent ansible-core, else the one behind `ansible-playbook`."""
    chosen = os.environ.get(CHOICE)
    if chosen == "none":
        raise NoAnsible(f"{CHOICE}=none keeps kplay from using Ansible", f"Unset {CHOICE}.")
    own = None if chosen else _own_version()
    if own and _is_recent(own):
        return Installation([sys.executable], sys.executable)
    if program := shutil.which(chosen or "ansible-playbook"):
        return _behind(program)
    if chosen:
        raise NoAnsible(
            f"{CHOICE} names `{chosen}`, which is not a program",
            "Set it to the path of an `ansible-playbook`, or unset it.",
        )
    if own:
        refuse_old(own, sys.executable)
    raise NoAnsible("Ansible is not installed", _REMEDY)


def refuse_old(version: str, found_by: str) -> None:
    if not _is_recent(version):
        # Before 2.19, a plugin renders any text that it is handed, also a node's.
        raise NoAnsible(f"{found_by} has ansible-core {version}, and kplay needs 2.19 or later", _REMEDY)


def _is_recent(version: str) -> bool:
    return tuple(map(int, re.findall(r"\d+", version)[:2])) >= OLDEST


def _own_version() -> str | None:
    try:
        return metadata.version("ansible-core")
    except metadata.PackageNotFoundError:
        return None


def _behind(program: str) -> Installation:
    python = _python_in_shebang(program)
    return Installation(python, program) if python else _ask(program)


def _python_in_shebang(program: str) -> list[str] | None:
    try:
        with open(program, "rb") as file:
            line, script = os.fsdecode(file.readline(4096)), file.read(4096)
        words = shlex.split(line[2:]) if line.startswith("#!") else []
    except (OSError, ValueError):
        return None
    if b"ansible.cli" not in script:  # A wrapper, which may run under another Python than Ansible does.
        return None
    if words and Path(words[0]).name == "env":
        words = [word for word in words[1:] if word != "-S"]
    return words if words and _PYTHON.fullmatch(Path(words[0]).name) else None


def _ask(program: str) -> Installation:
    """A shell wrapper, such as pyenv's, or pip's for a long path, hides its interpreter."""
    try:
        answer = subprocess.run(
            [program, "--version"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_VERSION_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise NoAnsible(f"cannot run {program}: {error}", _REMEDY) from None
    if version := re.match(r"ansible-playbook (?:\[core )?(\d[\w.]*)", answer.stdout):
        refuse_old(version[1], program)
    python = re.search(r"^ *python version = .*?\((/.*)\)$", answer.stdout, re.MULTILINE)
    package = re.search(r"^ *ansible python module location = (.*)$", answer.stdout, re.MULTILINE)
    if not (python and package):
        said = answer.stderr.strip().rpartition("\n")[2]
        raise NoAnsible(f"`{program} --version` does not name its Python{said and f': {said}'}", _REMEDY)
    collections = re.search(r"^ *ansible collection location = (.+)$", answer.stdout, re.MULTILINE)
    environment = {"ANSIBLE_COLLECTIONS_PATH": collections[1]} if collections else {}
    return Installation([python[1]], program, os.path.dirname(package[1]), environment)
