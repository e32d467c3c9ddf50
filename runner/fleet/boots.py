"""Which of a watch's nodes have booted since their last run, other than at that run's own order."""

import re
import time
from collections.abc import Callable, Iterable, Mapping

from runner.agent.traits import Traits
from runner.model.events import Event, PlayStarted, Status, TaskFinished
from runner.model.hosts import Host, Node

ORDER_SECONDS = 1800  # A boot that comes later than this after the order is someone else's.
_REBOOT_COMMAND = re.compile(r"(?<![\w.-])(reboot|shutdown|kexec)(?![\w./-])")


class Boots:
    """A listener. Were a run's own reboot to cause a run, a play that always reboots would never end."""

    def __init__(self, live_nodes: Mapping[str, Node], traits_of: Callable[[str], Traits]) -> None:
        self._live_nodes, self._traits_of = live_nodes, traits_of
        self._known: dict[str, str] = {}  # Boot IDs, by the node's UID.
        self._ordered: dict[str, float] = {}  # Until when a new boot ID is a run's doing.
        self._node_names: dict[str, str] = {}
        self._dry = False

    def rebooted(self) -> list[Node]:
        """Those that have booted since this was last asked."""
        nodes = [node for node in self._live_nodes.values() if node.boot_id]
        booted = [node for node in nodes if self._known.get(node.uid, node.boot_id) != node.boot_id]
        self._known = {node.uid: node.boot_id for node in nodes}
        now = time.monotonic()
        return [node for node in booted if self._ordered.pop(node.uid, now) <= now]

    def begin_run(self, hosts: Iterable[Host], dry: bool) -> None:
        self._node_names = {host.name: host.node.name for host in hosts if host.node}
        self._dry = dry

    def __call__(self, event: Event) -> None:
        if isinstance(event, PlayStarted):
            self._dry |= event.verifying
        elif isinstance(event, TaskFinished) and not self._dry and self._orders_reboot(event):
            target = event.delegate or event.host
            if not (node := self._live_nodes.get(self._node_names.get(target, target))):
                return
            if node.boot_id == self._known.get(node.uid):
                self._ordered[node.uid] = time.monotonic() + ORDER_SECONDS
            else:
                self._known[node.uid] = node.boot_id
                self._ordered.pop(node.uid, None)

    def _orders_reboot(self, event: TaskFinished) -> bool:
        traits, outcome = self._traits_of(event.task.action), event.outcome
        if traits.reboots:
            return outcome.status is not Status.SKIPPED
        commands = (str(each.values.get("cmd", "")) for each in (outcome, *outcome.items))
        return traits.runs_command and any(map(_REBOOT_COMMAND.search, commands))
