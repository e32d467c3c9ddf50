"""What rpm has installed, and whether that is what a task asks for."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from fnmatch import fnmatchcase
from itertools import zip_longest
from typing import NamedTuple

from runner.agent.host import commands
from runner.agent.host.commands import UNTRANSLATED
from runner.agent.host.packages.system import has_wildcard, temporary_folder
from runner.agent.result import Failure, Missing

_ROW = "package\\t%{NAME}\\t%{EPOCH}\\t%{VERSION}\\t%{RELEASE}\\t%{ARCH}\\n"
_PROVIDES = "[provides\\t%{PROVIDENAME}\\t%{PROVIDEVERSION}\\n]"
_DATABASE_FOLDERS = ("/var/lib/rpm", "/usr/lib/sysimage/rpm")
_DATABASE_FILES = ("rpmdb.sqlite", "Packages", "Packages.db")
_RANGE = re.compile(r"([^<>=(][^<>=]*)(>=|<=|==?|<|>)([^<>=]+)")
_VERSIONED = re.compile(r"(.+?)-((?:\d+:)?\d[^-]*(?:-\d[^-]*?)?)(?:\.(?:noarch|x86_64|aarch64|i686))?")


class Package(NamedTuple):
    name: str
    epoch: str  # Empty where there is none.
    version: str
    release: str
    arch: str

    @property
    def evr(self) -> str:
        return f"{self.epoch}{':' if self.epoch else ''}{self.version}-{self.release}"

    def __str__(self) -> str:
        return f"{self.name}-{self.evr}.{self.arch}"

    def answers_to(self, pattern: str) -> bool:
        name, epoch, version, release, arch = self
        forms = [name, f"{name}.{arch}"]
        for start in (f"{name}-", f"{name}-{epoch or 0}:", f"{epoch or 0}:{name}-"):
            forms += [start + version, f"{start}{version}-{release}", f"{start}{version}-{release}.{arch}"]
        return any(fnmatchcase(form, pattern) for form in forms)


class Request(NamedTuple):
    """A package as dnf and zypper let it be written: by name, version, range, capability or file."""

    name: str
    operator: str = ""
    version: str = ""
    file: str = ""

    @classmethod
    def parse(cls, text: str) -> "Request":
        match = _RANGE.fullmatch(text)
        return cls(match[1], match[2].replace("==", "="), match[3]) if match else cls(text)

    def __str__(self) -> str:
        return f"{self.name} {self.operator} {self.version}" if self.operator else self.name

    @property
    def pinned(self) -> tuple[str, str] | None:
        """The name and version, if this asks for one version."""
        if self.operator:
            return (self.name, self.version) if self.operator == "=" else None
        match = _VERSIONED.fullmatch(self.name)
        return (match[1], match[2]) if match else None

    def accepts(self, evr: str) -> bool:
        if not self.operator:
            return True
        if has_wildcard(self.version):
            return any(fnmatchcase(form, self.version) for form in (evr, evr.rpartition(":")[2]))
        return "=><"[compare(evr, self.version)] in self.operator


def compare(left: str, right: str) -> int:
    """-1, 0 or 1, for two `[epoch:]version[-release]`. A part that either leaves out is not compared."""
    for ours, theirs in zip(_parts(left), _parts(right), strict=True):
        if ours and theirs:
            for one, other in zip_longest(_segments(ours), _segments(theirs), fillvalue=(1, 0, "")):
                if one != other:
                    return 1 if one > other else -1
    return 0


def _parts(evr: str) -> tuple[str, str, str]:
    epoch, _, rest = evr.rpartition(":")
    version, _, release = rest.partition("-")
    return epoch, version, release


def _segments(text: str) -> list[tuple[int, int, str]]:
    """In rpm's order: a tilde, the end, a caret, letters, digits."""
    return [
        (4, int(word), "") if word.isdigit() else ({"~": 0, "^": 2}.get(word, 3), 0, word)
        for word in re.findall(r"[0-9]+|[A-Za-z]+|[~^]", text)
    ]


def is_file(name: str) -> bool:
    return "://" in name or (name.endswith(".rpm") and ("/" in name or os.path.exists(name)))


class Database:
    def __init__(self, root: str = "/") -> None:
        self.root = root

    def path(self, path: str) -> str:
        """Where a path of the system under this root is."""
        return os.path.abspath(os.path.join(self.root, path.lstrip("/")))

    def exists(self) -> bool:
        files = (f"{folder}/{name}" for folder in _DATABASE_FOLDERS for name in _DATABASE_FILES)
        return self.root == "/" or any(os.path.exists(self.path(file)) for file in files)

    def all(self) -> list[Package]:
        return self._packages("--all")

    def named(self, requests: Sequence[Request]) -> dict[Request, list[Package]]:
        """The installed packages that each request names, from one query."""
        names = [request.name for request in requests]
        if any(has_wildcard(name) for name in names):
            packages = self.all()
        else:
            # Older versions of rpm cannot look a package up by its epoch.
            packages = self._packages("--", *(re.sub(r"\d+:", "", name) for name in names)) if names else []
        return {
            request: [
                each for each in packages if each.answers_to(request.name) and request.accepts(each.evr)
            ]
            for request in requests
        }

    def satisfying(self, requests: Sequence[Request]) -> dict[Request, list[Package]]:
        """As `named`; a request that names no installed package may be a capability or a path."""
        found = self.named(requests)
        return {request: packages or self._providers(request) for request, packages in found.items()}

    def newer_than(self, request: Request) -> list[Package]:
        """The installed packages that a request would downgrade."""
        if not request.pinned or has_wildcard(request.pinned[1]):
            return []
        name, version = request.pinned
        packages = self._packages("--", name)
        return [each for each in packages if each.name == name and compare(each.evr, version) > 0]

    def request_for_file(self, path: str) -> Request:
        if not os.path.isfile(path):
            raise Missing(f"there is no package file {path}", "Copy it to the node first, or give a URL.")
        path = os.path.abspath(path)
        for package in self._packages("--package", path):
            return Request(package.name, "=", package.evr, path)
        raise Failure(f"{path} is not an RPM package")

    def _providers(self, request: Request) -> list[Package]:
        if request.file or has_wildcard(request.name):
            return []
        providers = []
        for kind, *fields in self._rows(_ROW + _PROVIDES, "--whatprovides", "--", request.name):
            if kind == "package":
                package = Package(*fields)
                if not request.operator:
                    providers.append(package)
            elif request.operator and fields[0] == request.name and request.accepts(fields[1]):
                providers.append(package)
        return providers

    def _packages(self, *words: str) -> list[Package]:
        return list(dict.fromkeys(Package(*fields) for _, *fields in self._rows(_ROW, *words)))

    def _rows(self, row: str, *words: str) -> Iterable[list[str]]:
        root = "/" if "--package" in words else self.root
        argv = [commands.require("rpm"), "--root", root, "--query", "--nosignature", "--nodigest"]
        if root != "/" and not self.exists():
            return []  # rpm would create it.
        done = commands.run([*argv, "--queryformat", row, *words], env=UNTRANSLATED)
        # The exit status only counts the names that are not installed.
        if re.search(r"^error: (cannot open Packages|rpmdb|db5|sqlite)", done.stderr, re.M):
            raise Failure(
                f"rpm cannot read its database: {done.stderr.strip()}",
                "Back up the database, then run `rpm --rebuilddb`.",
            )
        rows = (line.replace("(none)", "").split("\t") for line in done.stdout.splitlines())
        return [fields for fields in rows if fields[0] in ("package", "provides")]


@contextmanager
def requests_for(
    names: Sequence[str], database: Database, validate_certs: bool = True
) -> Iterator[list[Request]]:
    """The packages that a task names. Those that are URLs are downloaded, and last as long as the block."""
    if not any(is_file(name) for name in names):
        yield [Request.parse(name) for name in names]
        return
    from runner.agent.host.http.downloads import local_file

    with temporary_folder() as folder:
        yield [
            database.request_for_file(local_file(name, folder, ".rpm", validate_certs))
            if is_file(name)
            else Request.parse(name)
            for name in names
        ]


@contextmanager
def scratch_root(database: Database, copied: Sequence[str]) -> Iterator[str]:
    """A throw-away root folder for dnf and zypper, which write even in a dry run.

    It has copies of the `copied` folders, and links to the configuration and the installed packages.
    """
    import shutil

    linked = ["/etc", "/usr", "/var/lib/rpm"] if database.exists() else ["/etc"]
    skipped = shutil.ignore_patterns("packages", "*.pid", "pubring")
    with temporary_folder() as root:
        os.makedirs(f"{root}/var/lib")
        for path in linked:
            if os.path.isdir(database.path(path)):
                os.symlink(database.path(path), root + path)
        for path in copied:
            if os.access(database.path(path), os.R_OK):
                shutil.copytree(database.path(path), root + path, symlinks=True, ignore=skipped)
        yield root
