"""The parameters of `drain`. Reading a playbook needs them, and not `draining`, which is slow to import."""

import re
from typing import Any

from runner.actions.support.rollout import not_negative
from runner.agent.spec import Parameters, param


def _limit_is_valid(params: Any) -> str | None:
    if params.max_unavailable is None:
        return "`node_selector` needs `max_unavailable`" if params.node_selector else None
    if re.fullmatch(r"[1-9][0-9]{0,8}|([1-9][0-9]?|100)%", params.max_unavailable):
        return None
    return f"`max_unavailable` must be a number from 1, or from 1% to 100%, not {params.max_unavailable!r}"


class DrainParameters(Parameters):
    timeout: int = param("Seconds for the pods to go, and as many to wait for a turn. 0 is no limit.", 300)
    ignore_daemonsets: bool = param(
        "Go ahead although DaemonSet pods are there. They stay.", False, aliases=("ignore-daemonsets",)
    )
    delete_emptydir_data: bool = param(
        "Evict pods with an emptyDir volume, whose data is lost.", False, aliases=("delete-emptydir-data",)
    )
    force: bool = param("Evict pods that have no controller. Nothing brings them back.", False)
    grace_period: int = param(
        "Seconds that each pod gets to end. Below 0, the pod's own.", -1, aliases=("grace-period",)
    )
    pod_selector: str = param("Only the pods that match this label selector.", "", aliases=("pod-selector",))
    skip_wait_for_delete_timeout: int = param(
        "Pass over a pod whose deletion is overdue by this many seconds. 0 waits for all.",
        0,
        aliases=("skip-wait-for-delete-timeout",),
    )
    max_unavailable: str | None = param(
        "First wait while this many other nodes are NotReady or cordoned: a number or a percentage.", None
    )
    node_selector: str = param("The nodes that `max_unavailable` counts, as a label selector.", "")

    refused = {
        **dict.fromkeys(("disable_eviction", "disable-eviction"), "kplay never bypasses a disruption budget"),
        **dict.fromkeys(("dry_run", "dry-run"), "use --check or `check_mode: true`"),
        **dict.fromkeys(("chunk_size", "chunk-size"), "kplay always lists in pages"),
        "selector": "choose the nodes with `hosts` or -l",
    }
    rules = (not_negative("timeout", "skip_wait_for_delete_timeout"), _limit_is_valid)
