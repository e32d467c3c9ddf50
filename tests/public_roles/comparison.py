"""One role, run by Ansible and by kplay on nodes that start alike."""

import json
from collections.abc import Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from fnmatch import fnmatch

from tests.oracle.compare import ansible_trace, kplay_trace
from tests.oracle.twins import PREPARATION, ssh_to

HOST = "node"  # Both tools know their node by this name, so that files which hold it are equal.
TIMEOUT = 3 * 3600  # Ansible takes seconds for each task on the emulated node.

_WHAT_ROLES_EXPECT = "DEBIAN_FRONTEND=noninteractive apt-get install -yqq sudo openssh-server"
_STATE = r"""
    set -e
    dpkg-query -W -f 'package:${Package}\t${Version} ${db:Status-Abbrev}\n'
    units=$(systemctl list-unit-files --state=enabled,masked --no-legend)
    echo "$units" | awk '{ print "unit:" $1 "\t" $2 }'
    for folder in /etc /home /var/spool/cron /var/lib/rancher; do
        [ -e $folder ] || continue
        find $folder -printf '%p\t%M %u:%g %l\n'
        find $folder -type f -exec sha256sum {} + | sed -E 's/(\S+)  (.*)/\2\t\1/'
    done
"""
# A backup's name holds a time, and the passwd tools' own backups hold the step before the last.
_ALWAYS_DIFFER = ("*~", "/etc/shadow-")


@dataclass(frozen=True)
class Case:
    name: str
    repository: str
    path: str = "."
    node: str = "container"
    check: bool = False
    installed: Sequence[str] = ()
    files: Mapping[str, str] = field(default_factory=dict)
    vars: Mapping = field(default_factory=dict)
    differ: Sequence[str] = ()

    def clone_in(self, folder):
        return folder / self.repository.partition("/")[2]


@dataclass(frozen=True)
class Outcome:
    traces: Sequence  # One for each run.
    changes: Mapping[str, str | None]  # The packages, units and files that the runs changed.


def compare(lab, case, clones, project, apt_source):
    """Returns kplay's recaps, and what differs from Ansible."""
    role = {"role": str((case.clone_in(clones) / case.path).resolve())}
    play = {"hosts": "all", "become": True, "vars": case.vars, "roles": [role]}
    (project / "play.yml").write_text(json.dumps([play]))
    args = ["play.yml", "-i", "hosts.ini", *["--check"] * case.check]

    def ansible(node):
        return ansible_trace(project, args, ssh_to(node, project), TIMEOUT)

    def kplay(node):
        return kplay_trace(project, args, lab.env, TIMEOUT)

    outcomes = []
    for tool in (ansible, kplay):
        with _fresh_node(lab, case, apt_source) as node:
            (project / "hosts.ini").write_text(f"{HOST} ansible_host={node.address} ansible_user=root\n")
            before = _state(node)
            traces = [tool(node) for _ in range(1 if case.check else 2)]
            outcomes.append(Outcome(traces, _changes(before, _state(node))))
        (project / f"{tool.__name__}.log").write_text("".join(trace.output for trace in traces))
    theirs, ours = outcomes
    return [trace.recap.get(HOST) for trace in ours.traces], list(_differences(case, theirs, ours))


@contextmanager
def _fresh_node(lab, case, apt_source):
    node = lab.vm() if case.node == "vm" else lab.add_node()
    try:
        node.sh("cat >> /etc/apt/sources.list", input=apt_source)
        node.sh(" ".join([PREPARATION + _WHAT_ROLES_EXPECT, *case.installed]), timeout=1800)
        for path, text in case.files.items():
            node.sh(f"install -Dm644 /dev/stdin {path}", input=text)
        yield node
    finally:
        node.remove()


def _state(node):
    state = {}
    for name, _, value in (line.partition("\t") for line in node.sh(_STATE).splitlines()):
        state[name] = f"{state.get(name, '')} {value}".strip()
    return state


def _changes(before, after):
    return {name: after.get(name) for name in before | after if before.get(name) != after.get(name)}


def _differences(case, theirs, ours):
    for number, (expected, actual) in enumerate(zip(theirs.traces, ours.traces, strict=True), 1):
        if not expected.recap:
            yield f"run {number}: Ansible ran nothing"
        if (expected.recap, expected.code) != (actual.recap, actual.code):
            yield f"run {number}: Ansible: {expected.recap}; kplay: {actual.recap}"
            yield from _first_unlike_task(expected, actual)
    for name in sorted(theirs.changes | ours.changes):
        expected, actual = (outcome.changes.get(name, "unchanged") for outcome in (theirs, ours))
        if expected != actual and not any(fnmatch(name, each) for each in (*_ALWAYS_DIFFER, *case.differ)):
            yield f"{name}: Ansible: {expected}; kplay: {actual}"


def _first_unlike_task(expected, actual):
    pairs = zip(expected.results.get(HOST, ()), actual.results.get(HOST, ()), strict=False)
    for (task, status, _), (our_task, our_status, values) in pairs:
        if status != our_status:
            yield f"Ansible: {task!r} {status}; kplay: {our_task!r} {our_status} {values.get('msg', '')}"
            return
