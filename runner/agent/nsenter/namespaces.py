"""Makes the worker a process of the host: in its namespaces, and out of the pod's control groups."""

import os
import resource
from collections.abc import Callable
from contextlib import suppress

from runner.agent.nsenter import image, image_pinning, login
from runner.agent.nsenter.watchdog import Watchdog
from runner.agent.result import Failure
from runner.agent.state.storage import read

_NAMESPACES = ("cgroup", "ipc", "uts", "net", "mnt")
_OPEN_FILES = 1024  # A login's soft limit. A container's is so high that some programs crawl.


def enter_host(run_id: str, warn: Callable[[str], None]) -> Watchdog | None:
    _join_namespaces()
    login.use_plain_environment()
    with suppress(OSError):  # A host that is itself a container may forbid lowering it.
        _write("/proc/self/oom_score_adj", "0")
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(_OPEN_FILES, hard), hard))
    watchdog = Watchdog.start(run_id)
    _leave_cgroups(watchdog.pid if watchdog else 1)
    if "kubepods" in read("/proc/self/cgroup") and "kubepods" not in read("/proc/1/cgroup"):
        warn("The agent could not leave its pod's cgroup, so processes that tasks start end with the Job.")
    return watchdog


def _join_namespaces() -> None:
    try:
        foreign = [name for name in _NAMESPACES if _namespace(1, name) != _namespace("self", name)]
        if "mnt" not in foreign:
            raise Failure("the pod does not see the host's processes", "Leave `hostPID: true` in the pod.")
        fds = [os.open(f"/proc/1/ns/{name}", os.O_RDONLY) for name in foreign]
        image_pinning.pin_the_relay()
        image.keep_reachable()
        for fd in fds:
            _setns(fd)
            os.close(fd)
    except PermissionError as error:
        raise Failure(
            f"the agent may not enter the host: {error.strerror}",
            "The pod must be privileged and run as root. See whether a webhook or --pod-patch changed that.",
        ) from None


def _namespace(pid: int | str, name: str) -> str:
    return os.readlink(f"/proc/{pid}/ns/{name}")


def _setns(fd: int) -> None:
    if setns := getattr(os, "setns", None):  # From Python 3.12.
        setns(fd)
        return
    import ctypes

    if ctypes.CDLL(None, use_errno=True).setns(fd, 0):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def _cgroups(pid: int | str) -> dict[str, str]:
    """A process's path in each hierarchy, by its controllers. That of cgroup v2 has none."""
    rows = (line.split(":", 2) for line in read(f"/proc/{pid}/cgroup").splitlines())
    return {controllers: path for _, controllers, path in rows}


def _leave_cgroups(companion: int) -> None:
    """Join the companion in each hierarchy where systemd has moved it, and init in the others."""
    ours, theirs, inits = _cgroups("self"), _cgroups(companion), _cgroups(1)
    for line in read("/proc/self/mountinfo").splitlines():
        mount, _, source = line.partition(" - ")
        kind, options = source.split()[0], source.split()[-1].split(",")
        if kind not in ("cgroup", "cgroup2"):
            continue
        root, folder = mount.split()[3:5]
        for hierarchy in list(ours):
            if hierarchy.split(",")[0] in (options if kind == "cgroup" else [""]):
                path = inits[hierarchy] if theirs[hierarchy] == ours[hierarchy] else theirs[hierarchy]
                with suppress(OSError):  # The hierarchy may have another mount that serves.
                    _write(f"{folder}/{os.path.relpath(path, root)}/cgroup.procs", str(os.getpid()))
                    del ours[hierarchy]


def _write(path: str, text: str) -> None:
    with open(path, "w") as file:
        file.write(text)
