"""Runs tdnf, the small dnf of Photon and Azure Linux, where it differs from dnf."""

import re
from collections.abc import Sequence
from typing import Any

from runner.agent.host import commands
from runner.agent.host.commands import UNTRANSLATED, Completed
from runner.agent.host.packages import rpm
from runner.agent.host.packages.changes import Changes, NotInIndex, is_fresh
from runner.agent.host.packages.dnf_tool import Dnf, NoIndex, listed_packages
from runner.agent.result import Failure

_NO_MATCH = re.compile(r"No package .*available|not found or not installed|No matching packages")
_STYLE = re.compile(r"\x1b\[[0-9;]*m")


class Tdnf(Dnf):
    def confirm_installed(self, requests: Sequence[rpm.Request]) -> None:
        """tdnf passes over a package that is excluded, and succeeds."""
        if absent := [str(each) for each, found in self.database.satisfying(requests).items() if not found]:
            raise Failure(
                f"tdnf did not install {', '.join(absent)}, as happens if it is filtered out by exclude",
                "Look at the task's `exclude`, and at `excludepkgs` in tdnf.conf.",
            )

    def refresh(self, lock_timeout: float) -> None:
        self.apply(["makecache"], lock_timeout)

    def predict(self, words: Sequence[str]) -> Changes:
        done = self.query([*words, "--assumeno"], offline=True)
        if "Operation aborted" not in done.stdout + done.stderr:
            if (done.rc and not self._index_is_fresh()) or not self._index_files():
                raise NoIndex
            self._checked(done)
        return self.transaction(done.stdout, self.database.all())

    def transaction(self, output: str, installed: Sequence[rpm.Package]) -> Changes:
        """Its table is dnf's, with rows that are not indented."""
        return super().transaction(re.sub(r"(?m)^(?=\S+ +\w+ +\d\S* )", " ", output), installed)

    def query(self, words: Sequence[str], offline: bool) -> Completed:
        mode = "--cacheonly" if offline else "--assumeyes"
        return commands.run([self.program, *words, mode, *self.options], env=UNTRANSLATED)

    def installed_groups(self, offline: bool) -> set[str]:
        raise Failure("tdnf has no groups of packages", "Name the packages.")

    def listing(self, what: str, offline: bool) -> list[dict[str, Any]]:
        if what in ("repos", "repositories"):
            return super().listing(what, offline)
        done = self.query(["list", "--quiet", what], offline)
        if not _NO_MATCH.search(done.stderr):
            self._checked(done)
        return list(listed_packages(done.stdout, set(map(str, self.database.all()))))

    def _index_files(self) -> list[str]:
        from glob import glob

        return glob(f"{self.cache}/*/lastrefresh")

    def _index_is_fresh(self) -> bool:
        return is_fresh(self._index_files())

    def _checked(self, done: Completed) -> Completed:
        if done.rc == 0:
            return done
        said = _STYLE.sub("", f"{done.stdout}\n{done.stderr}").splitlines()
        message = f"tdnf failed with status {done.rc}: {done.stderr.strip() or done.stdout.strip()}"
        if unmatched := list(filter(_NO_MATCH.search, said)):
            raise NotInIndex(message, rc=done.rc, failures=unmatched, results=[])
        raise Failure(message, rc=done.rc, failures=[], results=[])
