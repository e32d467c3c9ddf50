"""SELinux's policy store, read and changed without semanage, which needs the host's Python.

Local settings are lines in the store's `*.local` files, as semanage writes them. semodule builds them in.
"""

import fcntl
import os
import re
from collections.abc import Iterator
from functools import cached_property

from runner.agent.context import Context
from runner.agent.host import commands
from runner.agent.host.files import selinux
from runner.agent.host.files.entry_lines import join_lines, read_lines
from runner.agent.host.files.operations import read_text, remove_file, write_file
from runner.agent.host.os_release import parse_release
from runner.agent.result import Failure, Missing, Result
from runner.agent.spec import Parameters, param
from runner.agent.spelling import near_miss

CONFIG = "/etc/selinux/config"
_STORE_ROOTS = ("/var/lib/selinux", "/etc/selinux")
# A plain build would switch these off.
_BUILD_FLAGS = {"disable_dontaudit": "--disable_dontaudit", "preserve_tunables": "--preserve_tunables"}


class PolicyParameters(Parameters):
    ignore_selinux_state: bool = param("Change the stored policy even if SELinux is disabled.", False)


class PolicyStore:
    def __init__(self, params: PolicyParameters) -> None:
        if not (selinux.enabled() or params.ignore_selinux_state):
            raise Failure(
                "SELinux is disabled, so the node has no running policy to change",
                "Give the task `when: ansible_facts.selinux.status == 'enabled'`, "
                "or set `ignore_selinux_state: true` to change the stored policy.",
            )
        self.name = parse_release(read_text(CONFIG) or "").get("SELINUXTYPE", "targeted")
        self.installed = f"/etc/selinux/{self.name}"

    @cached_property
    def _active(self) -> str:
        settings = read_text("/etc/selinux/semanage.conf") or ""
        roots = re.findall(r"^\s*store-root\s*=\s*(\S+)", settings, re.MULTILINE) or _STORE_ROOTS
        for root in roots:
            if os.path.isdir(f"{root}/{self.name}/active/modules"):
                return f"{root}/{self.name}/active"
        raise Missing(
            f"the node has no store for the SELinux policy `{self.name}` in {' or '.join(roots)}",
            "Install the policy's package and policycoreutils.",
        )

    def lines(self, file: str) -> list[str]:
        return read_lines(f"{self._active}/{file}")

    def is_built(self, file: str) -> bool:
        """False if a task was killed between writing the file and building the policy."""
        path, last_build = f"{self._active}/{file}", f"{self._active}/commit_num"
        if not (os.path.exists(path) and os.path.exists(last_build)):
            return True
        return os.path.getmtime(path) <= os.path.getmtime(last_build)

    def save(self, context: Context, file: str, lines: list[str], reload: bool) -> Result:
        """Make these the lines of a `*.local` file, and build the policy. A failure leaves the old ones."""
        path, old = f"{self._active}/{file}", self.lines(file)
        if lines == old and self.is_built(file):
            return Result()
        argv = [commands.require("semodule"), "--store", self.name, "--build"]
        argv += [flag for name, flag in _BUILD_FLAGS.items() if os.path.exists(f"{self._active}/{name}")]
        argv += [] if reload and selinux.enabled() else ["--noreload"]
        if not context.check:
            before = os.stat(path) if os.path.exists(path) else None
            self._write(path, lines)
            try:
                commands.run_checked(argv, shielded=True)
            except Failure:
                self._write(path, old if before else None)
                if before:
                    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
                raise
        return Result(True, diffs=[{"path": path, "before": join_lines(old), "after": join_lines(lines)}])

    def _write(self, path: str, lines: list[str] | None) -> None:
        """Outside the undo, since the old file alone would not bring back the old policy."""
        with open(f"{os.path.dirname(self._active)}/semanage.trans.LOCK", "a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if lines is None:
                remove_file(Context(), path)
            else:
                write_file(Context(), path, join_lines(lines), default_mode=0o600)

    def statements(self, keyword: str) -> list[list[str]]:
        """The words that follow `keyword` in each such statement of the policy's modules."""
        found = re.findall(rf"\({keyword}\s([^\n;]*)", self._source)
        return [text.replace("(", " ").replace(")", " ").split() for text in found]

    def actual_type(self, name: str) -> str:
        return self._aliases.get(name, name)

    def require_type(self, name: str, kind: str, *attributes: str) -> None:
        """The policy would be built with a type of the wrong kind, such as a port's for a file."""
        members: dict[str, set[str]] = {}
        for attribute, *names in self.statements("typeattributeset"):
            members.setdefault(attribute, set()).update(names)
        valid, pending = set(), list(attributes)
        while pending:
            new = members.pop(pending.pop(), set())
            valid |= new
            pending += new
        if self.actual_type(name) not in valid:
            raise Missing(
                f"the SELinux policy has no {kind} type `{name}`{near_miss(name, valid)}",
                "If a policy module defines it, install that in an earlier task.",
            )

    @cached_property
    def _aliases(self) -> dict[str, str]:
        return {alias: actual for alias, actual, *_ in self.statements("typealiasactual")}

    @cached_property
    def _source(self) -> str:
        return "\n".join(map(_read_module, self._modules()))

    def _modules(self) -> Iterator[str]:
        """Of the modules of one name, only that with the highest priority counts."""
        folder = f"{self._active}/modules"
        priorities = sorted(filter(str.isdecimal, os.listdir(folder)))
        chosen = {name: priority for priority in priorities for name in os.listdir(f"{folder}/{priority}")}
        for name, priority in chosen.items():
            if not os.path.exists(f"{folder}/disabled/{name}"):
                yield f"{folder}/{priority}/{name}/cil"


def _read_module(path: str) -> str:
    import bz2

    with open(path, "rb") as file:
        data = file.read()
    return (bz2.decompress(data) if data.startswith(b"BZh") else data).decode(errors="replace")
