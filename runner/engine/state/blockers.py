"""Failures that a dry run excuses only after the right kind of change.

Any earlier change may provide a missing file or user. An interrupted dpkg or a kernel that lacks a module
outlasts nearly all of them, so a module names such a failure in its result's `blocked_by`.
"""

import re
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from runner.agent.blockers import INTERRUPTED_DPKG, MISSING_KERNEL_MODULE
from runner.agent.result import Result
from runner.agent.traits import Traits

_KERNEL_PACKAGE = re.compile(r"(?<![\w-])(linux-|kernel|a?kmod-)|-kmod|-kmp|dkms|driver")
_KERNEL_FOLDER = re.compile(r"/(lib/modules|modprobe\.d)\b")


class Blockers:
    """For each host, the blockers that the changes predicted so far may have removed."""

    def __init__(self) -> None:
        self._removed: defaultdict[str, set[str]] = defaultdict(set)

    def note_change(self, host: str, traits: Traits, args: Mapping[str, Any], result: Result) -> None:
        if traits.may_change_anything:
            self._removed[host] |= {INTERRUPTED_DPKG, MISSING_KERNEL_MODULE}
        elif traits.reboots or _may_add_kernel_modules(traits, args, result):
            self._removed[host].add(MISSING_KERNEL_MODULE)

    def may_be_removed(self, host: str, failure: Result) -> bool:
        return failure.values.get("blocked_by") in self._removed[host]


def _may_add_kernel_modules(traits: Traits, args: Mapping[str, Any], result: Result) -> bool:
    if not traits.manages_packages:
        return any(_KERNEL_FOLDER.search(str(args.get(name))) for name in ("dest", "path"))
    # Where the node has an index, the prediction also names the dependencies.
    planned = re.findall(r"^Inst (\S+)", result.values.get("stdout", ""), re.M)
    named = [args.get(name) for name in ("name", "pkg", "package", "deb")]
    return bool(_KERNEL_PACKAGE.search(str([named, planned, result.values.get("results")])))
