"""The systemd units without which a node cannot be reached."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress

from runner.agent.state.storage import read

# Guarded wherever they run, even if no process of theirs is recognised. In the order in which to start them.
WELL_KNOWN = tuple(
    f"{name}.service"
    for name in (
        "containerd",
        "crio",
        "docker",
        "cri-docker",
        "k3s",
        "k3s-agent",
        "rke2-server",
        "rke2-agent",
        "kubelet",
    )
)
FROM_CONTAINER = "/proc/1/root"

# Processes, as the kernel names them. k3s, MicroK8s and MicroShift have the kubelet built in.
_RUNTIMES = ("containerd", "crio", "dockerd", "cri-dockerd")
_KUBELETS = ("kubelet", "kubelite", "hyperkube", "k3s", "microshift")

# systemd keeps a link here for as long as a unit runs. Reading it costs a microsecond, `systemctl` 10 ms.
_FOLDER, _PREFIX = "/run/systemd/units", "invocation:"
_ESTABLISHED = 1  # Seconds of life. A unit that was crashing over and over before we came is not our doing.


class VitalUnits:
    def __init__(
        self, names: Sequence[str] = (), kubelets: Sequence[str] = (), gap: str | None = None
    ) -> None:
        self.names = list(names)  # In the order in which to start them.
        self.kubelets = {*kubelets, "kubelet.service"}  # Those that are no runtime too.
        self.gap = gap  # What the user must know if the kubelet or the runtime is not among them.

    def running(self, root: str = "") -> dict[str, str]:
        """Each that runs, with an id that changes whenever it starts."""
        found = {}
        for unit in self.names:
            try:
                found[unit] = os.readlink(f"{root}{_FOLDER}/{_PREFIX}{unit}")
            except OSError:
                continue
        return found

    def established(self) -> dict[str, str]:
        now, running = time.time(), self.running()
        return {unit: running[unit] for unit in running if abs(now - started_at(unit)) >= _ESTABLISHED}


def started_at(unit: str) -> float:
    try:
        return os.lstat(f"{_FOLDER}/{_PREFIX}{unit}").st_mtime
    except OSError:
        return time.time()


def discover() -> VitalUnits:
    """Go by the running kubelet and runtime, since each distribution has its own names for their units."""
    by_invocation = _services_by_invocation()
    runtimes: set[str] = set()
    kubelets: set[str] = set()
    for pid, name in _processes():
        found = runtimes if name in _RUNTIMES else kubelets if name.startswith(_KUBELETS) else None
        if found is not None and (unit := _unit_of(pid, by_invocation)):
            found.add(unit)
    others = set(WELL_KNOWN)
    names = [*sorted(runtimes - kubelets - others), *WELL_KNOWN, *sorted(kubelets - others)]
    return VitalUnits(names, sorted(kubelets - runtimes), _gap(by_invocation, kubelets, runtimes))


def _gap(services: dict[str, str], kubelets: set[str], runtimes: set[str]) -> str | None:
    if not services:
        return "This node has no guard, since it has no systemd, or one too old to list its running units."
    running = set(services.values())
    lacking = {
        "kubelet": not kubelets and "kubelet.service" not in running,
        "container runtime": not runtimes and running.isdisjoint(WELL_KNOWN[:-1]),
    }
    if parts := " and its ".join(part for part, is_lacking in lacking.items() if is_lacking):
        return f"This node has no guard for its {parts}, which no systemd service was found to run."
    return None


def _services_by_invocation() -> dict[str, str]:
    found = {}
    for name in os.listdir(_FOLDER) if os.path.isdir(_FOLDER) else ():
        if name.startswith(_PREFIX) and name.endswith(".service"):
            with suppress(OSError):
                found[os.readlink(f"{_FOLDER}/{name}")] = name.removeprefix(_PREFIX)
    return found


def _processes() -> Iterator[tuple[str, str]]:
    for pid in filter(str.isdigit, os.listdir("/proc")):
        yield pid, read(f"/proc/{pid}/comm").strip()


def _unit_of(pid: str, by_invocation: dict[str, str]) -> str | None:
    """A kubelet may move itself to another cgroup, and a wrapper may clear the environment: try both."""
    cgroups = read(f"/proc/{pid}/cgroup")
    if "kubepods" in cgroups:  # A pod's own, as in Docker-in-Docker.
        return None
    for variable in read(f"/proc/{pid}/environ").split("\0"):
        if variable.startswith("INVOCATION_ID=") and (unit := by_invocation.get(variable.partition("=")[2])):
            return unit
    parts = (part for line in cgroups.splitlines() for part in line.split("/"))
    return next((part for part in parts if part in by_invocation.values() and "user@" not in part), None)
