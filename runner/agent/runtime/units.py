"""The systemd units without which a node cannot be reached."""

import os
import time

# In the order in which to start them.
VITAL = tuple(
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

# systemd keeps a link here for as long as a unit runs. Reading it costs a microsecond, `systemctl` 10 ms.
_LINK = "/run/systemd/units/invocation:"
_PROVEN = 1  # Seconds of life. A unit that was crashing over and over before we came is not our doing.


def running(root: str = "") -> dict[str, str]:
    """Each vital unit that runs, with an id that changes whenever it starts."""
    found = {}
    for unit in VITAL:
        try:
            found[unit] = os.readlink(f"{root}{_LINK}{unit}")
        except OSError:
            continue
    return found


def established() -> dict[str, str]:
    return {unit: invocation for unit, invocation in running().items() if _age(unit) >= _PROVEN}


def _age(unit: str) -> float:
    try:
        return abs(time.time() - os.lstat(_LINK + unit).st_mtime)
    except OSError:
        return 0
