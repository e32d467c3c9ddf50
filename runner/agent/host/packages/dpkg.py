"""What dpkg has installed."""

import os
import re
from typing import NamedTuple

from runner.agent.blockers import INTERRUPTED_DPKG
from runner.agent.host import commands
from runner.agent.host.commands import UNTRANSLATED
from runner.agent.host.packages.locks import is_idle, wait_until_idle
from runner.agent.host.packages.system import refuse_immutable_system
from runner.agent.result import Failure

_FIELDS = ("Package", "Architecture", "Version", "db:Status-Want", "db:Status-Status", "Section", "Provides")
_JOURNAL = "/var/lib/dpkg/updates"
_APT_MARKS = "/var/lib/apt/extended_states"


class Package(NamedTuple):
    name: str
    arch: str
    version: str
    selection: str
    status: str
    section: str
    provides: str

    @property
    def installed(self) -> bool:
        return self.status in ("installed", "triggers-awaited", "triggers-pending")

    @property
    def unpacked(self) -> bool:
        """Its programs are on disk, in working order or not."""
        return self.status not in ("not-installed", "config-files")


class Database:
    """A snapshot, read with one query. Names are as apt prints them: only a foreign one has a suffix."""

    def __init__(self) -> None:
        row = "\\t".join(f"${{{field}}}" for field in _FIELDS)
        argv = [commands.require("dpkg-query"), "--show", f"--showformat={row}\\n"]
        lines = commands.run_checked(argv, env=UNTRANSLATED).stdout.splitlines()
        rows = [Package(*line.split("\t")) for line in lines]
        self.native = next((row.arch for row in rows if row.name == "dpkg" and row.unpacked), "")
        self.packages = {self.key(f"{row.name}:{row.arch}"): row for row in rows}

    def key(self, name: str) -> str:
        bare, _, arch = name.partition(":")
        return bare if arch in ("", "all", "any", "native", self.native) else name

    def version(self, name: str) -> str | None:
        package = self.packages.get(name)
        return package.version if package and package.installed else None

    def provides(self, name: str) -> bool:
        return any(
            name == provided.split()[0]
            for package in self.packages.values()
            if package.installed and package.provides
            for provided in package.provides.split(",")
        )

    def lines(self) -> list[str]:
        """The state as a diff shows it."""
        return [
            f"{name} {package.version}" + ("" if package.installed else f" ({package.status})")
            for name, package in self.packages.items()
            if package.status != "not-installed"
        ]

    def automatic(self) -> set[str]:
        """The packages that apt installed only because others need them."""
        if not os.path.exists(_APT_MARKS):
            return set()
        with open(_APT_MARKS) as file:
            marks = re.findall(r"Package: (\S+)\nArchitecture: (\S+)\nAuto-Installed: 1", file.read())
        return {self.key(f"{name}:{arch}") for name, arch in marks}


def compare(left: str, operator: str, right: str) -> bool:
    word = {"<": "lt", "<=": "le", ">=": "ge", ">": "gt"}[operator]
    return commands.run([commands.require("dpkg"), "--compare-versions", "--", left, word, right]).rc == 0


def await_turn(timeout: float) -> None:
    """Return when dpkg is free to start a transaction."""
    refuse_immutable_system()
    wait_until_idle(timeout)
    _refuse_if_interrupted()


def predict_turn() -> None:
    """Fail where `await_turn` would, without waiting."""
    refuse_immutable_system()
    if is_idle():  # A dpkg that is at work has a journal too.
        _refuse_if_interrupted()


def _refuse_if_interrupted() -> None:
    if os.path.isdir(_JOURNAL) and any(name.isdigit() for name in os.listdir(_JOURNAL)):
        raise Failure(
            "dpkg was interrupted earlier on this node, and cannot go on until that work is finished",
            "Run `dpkg --configure -a` with `command`, under DEBIAN_FRONTEND=noninteractive.",
            blocked_by=INTERRUPTED_DPKG,
        )
