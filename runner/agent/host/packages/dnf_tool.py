"""Runs whichever of dnf 5, dnf 4 and yum the node has."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from runner.agent.host import commands
from runner.agent.host.commands import UNTRANSLATED, Completed
from runner.agent.host.packages import rpm
from runner.agent.host.packages.changes import Changes, NotInIndex, is_fresh
from runner.agent.host.packages.locks import wait_until_idle
from runner.agent.host.packages.rpm import scratch_root
from runner.agent.host.packages.system import refuse_immutable_system
from runner.agent.result import Failure, Missing

_CACHES = {
    "dnf5": "/var/cache/libdnf5",
    "dnf": "/var/cache/dnf",
    "yum": "/var/cache/yum",
    "tdnf": "/var/cache/tdnf",
}
_STATES = {"dnf5": "/var/lib/dnf", "dnf": "/var/lib/dnf", "yum": "/var/lib/yum"}
_NO_MATCH = re.compile(
    r"No match for argument|Unable to find a match|No package .* available|is not available|does not exist"
    r"|nothing provides"
)
_EXCLUDED = re.compile(r"filtered out by exclude filtering|matches only excluded packages")
_NO_CACHE = re.compile(r"no cache for|no local cache|no enabled repo", re.I)
_DECLINED = re.compile(r"Operation aborted|Exiting on user")
_SECTION = re.compile(r"^(Install|Upgrad|Updat|Downgrad|Remov)ing.*:\n((?: .*\n)+)", re.M)
_TABLE_ROW = re.compile(r"^ (\S+)\s+(\w+)\s+(\d\S*)\s", re.M)  # A long name pushes the rest to the next line.


class NoIndex(Exception):
    """A prediction needs an index that the node has not fetched."""


def find_program(preferred: str = "auto") -> tuple[str, str]:
    """The program's path, and what it really is: `yum` and `dnf` are often links."""
    names = {"dnf5": ["dnf5"], "dnf4": ["dnf4", "dnf-3", "dnf"]}.get(
        preferred, ["dnf", "dnf5", "tdnf", "yum"]
    )
    path = next(filter(None, map(commands.which, names)), None) or commands.require(names[0])
    real = os.path.basename(os.path.realpath(path))
    return path, real if real in ("dnf5", "tdnf") else "dnf" if commands.which("dnf") else "yum"


class Dnf:
    def __init__(self, program: str, flavour: str, options: Sequence[str], database: rpm.Database) -> None:
        self.program = program
        self.flavour = flavour
        self.options = options
        self.database = database
        self.cache = database.path(_CACHES[flavour])

    def apply(self, words: Sequence[str], lock_timeout: float) -> Completed:
        refuse_immutable_system()
        wait_until_idle(lock_timeout)
        argv = [self.program, *words, "--assumeyes", *self.options]
        return self._checked(commands.run(argv, env=UNTRANSLATED, shielded=True))

    def confirm_installed(self, requests: Sequence[rpm.Request]) -> None:
        """After `install`. dnf and yum need no such check: they fail if they leave a package out."""

    def refresh(self, lock_timeout: float) -> None:
        if self.flavour == "yum":
            self.apply(["clean", "expire-cache"], lock_timeout)
        self.apply(["makecache", "fast" if self.flavour == "yum" else "--refresh"], lock_timeout)

    def predict(self, words: Sequence[str]) -> Changes:
        """Raises NoIndex where only a refresh could tell."""
        refuse_immutable_system()
        done = self.query([*words, "--assumeno"], offline=True)
        said = done.stdout + done.stderr
        is_unknown = done.rc and _NO_MATCH.search(said) and not _EXCLUDED.search(said)
        if _NO_CACHE.search(said) or (is_unknown and not self._index_is_fresh()):
            raise NoIndex
        if not _DECLINED.search(said):
            self._checked(done)
        return self.transaction(done.stdout, self.database.all())

    def transaction(self, output: str, installed: Sequence[rpm.Package]) -> Changes:
        return parse_transaction(output, installed)

    def query(self, words: Sequence[str], offline: bool) -> Completed:
        if not offline:
            return commands.run([self.program, *words, "--assumeyes", *self.options], env=UNTRANSLATED)
        with self._writing_nothing() as options:
            return commands.run([self.program, *words, *options], env=UNTRANSLATED)

    def installed_groups(self, offline: bool) -> set[str]:
        """Their ids and names, in lower case."""
        listings = {
            "yum": [["group", "list", "installed", "hidden", "ids"]],
            "dnf": [["group", "list", "--installed", "--hidden", "--verbose"]],
            "dnf5": [["group", "list", "--installed", "--hidden"], ["environment", "list", "--installed"]],
        }[self.flavour]
        text = "".join(self.query(words, offline).stdout for words in listings)
        row = r"^(\S+) +(.+?) +yes$" if self.flavour == "dnf5" else r"^ +(.+) \((\S+)\)"
        return {word.lower() for pair in re.findall(row, text, re.M) for word in pair}

    def listing(self, what: str, offline: bool) -> list[dict[str, Any]]:
        if what in ("repos", "repositories"):
            lines = self._checked(self.query(["repolist", "--quiet"], offline)).stdout.splitlines()
            ids = [line.split()[0].split("/")[0] for line in lines if not line.startswith("repo id")]
            return [{"repoid": each, "state": "enabled"} for each in ids]
        what = "upgrades" if what == "updates" and self.flavour != "yum" else what
        is_keyword = what in ("installed", "available", "upgrades") and self.flavour != "yum"
        words = ["list", "--quiet", "--showduplicates", f"--{what}" if is_keyword else what]
        done = self.query(words, offline)
        if "No matching" not in done.stderr:
            self._checked(done)
        return list(listed_packages(done.stdout, set(map(str, self.database.all()))))

    @contextmanager
    def _writing_nothing(self) -> Iterator[list[str]]:
        """The options of a run that keeps its index, history and logs in a throw-away folder."""
        cache, state = _CACHES[self.flavour], _STATES[self.flavour]
        options = [each for each in self.options if not each.startswith("--installroot=")]
        with scratch_root(self.database, [cache, state]) as root:
            if self.database.root != "/":  # dnf puts every folder under an installroot.
                yield [*options, "--cacheonly", f"--installroot={root}"]
                return
            if self.flavour == "yum":
                folder = next(iter(_glob(f"{root}{cache}/*/*")), root)  # Its architecture and release.
                settings = [f"cachedir={folder}", f"logfile={root}/log", "autosavets=0"]
            else:
                settings = [f"cachedir={root}{cache}", f"system_cachedir={root}{cache}", f"logdir={root}"]
            settings.append(f"persistdir={root}{state}")
            yield [*options, "--cacheonly", *(f"--setopt={setting}" for setting in settings)]

    def _index_is_fresh(self) -> bool:
        return is_fresh(_glob(f"{self.cache}/*/repodata/*") + _glob(f"{self.cache}/*/*/*/cachecookie"))

    def _checked(self, done: Completed) -> Completed:
        if done.rc == 0:
            return done
        said = done.stdout + done.stderr
        unmatched = [line for line in said.splitlines() if _NO_MATCH.search(line)]
        message = f"{self.flavour} failed with status {done.rc}: {done.stderr.strip() or done.stdout.strip()}"
        if excluded := [line.strip() for line in said.splitlines() if _EXCLUDED.search(line)]:
            raise Missing(
                "\n".join([message, *(line for line in excluded if line not in message)]),
                "The package is excluded, by this task or in the configuration of dnf or of a repository. "
                "`disable_excludes: all` lifts the configured ones.",
                rc=done.rc,
                failures=unmatched or excluded,
                results=[],
            )
        if unmatched:
            raise NotInIndex(message, rc=done.rc, failures=unmatched, results=[])
        raise Failure(message, rc=done.rc, failures=[], results=[])


def _glob(pattern: str) -> list[str]:
    from glob import glob

    return glob(pattern)


def parse_transaction(output: str, installed: Sequence[rpm.Package]) -> Changes:
    """Reads the table that all three tools print before they ask to go on."""
    gone, new = set(), set()
    for verb, table in _SECTION.findall(output.partition("Transaction Summary")[0]):
        for name, arch, evr in _TABLE_ROW.findall(table):
            if verb != "Install":
                gone |= {str(each) for each in installed if (each.name, each.arch) == (name, arch)}
            if verb != "Remov":
                new.add(f"{name}-{evr.removeprefix('0:')}.{arch}")
    return Changes(gone, new)


def listed_packages(output: str, installed: set[str]) -> Iterator[dict[str, Any]]:
    row = r"^(\S+)\.(\w+)\s+(?:(\d+):)?(\S+)-(\S+)\s+(\S+)"
    for name, arch, epoch, version, release, repo in re.findall(row, output, re.M):
        is_installed = str(rpm.Package(name, epoch, version, release, arch)) in installed
        envra = f"{epoch or 0}:{name}-{version}-{release}.{arch}"
        yield {
            "name": name,
            "arch": arch,
            "epoch": epoch or "0",
            "version": version,
            "release": release,
            "repo": repo,
            "envra": envra,
            "nevra": envra,
            "yumstate": "installed" if is_installed else "available",
        }
