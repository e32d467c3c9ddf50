"""The `kplay undo` command that ends the summary of a run with `--keep-undo`."""

import os
import shlex
from dataclasses import replace

from runner.inventory import Inventory
from runner.kube.settings import DEFAULT_IMAGE, DEFAULT_NAMESPACE, ClusterSettings, JobSettings
from runner.model.events import Event, Listener, RunFinished, RunStarted, Status, TaskFinished

_MOST_NODES_NAMED = 8  # With more, the command asks every node.


class UndoCommand:
    """Passes a run's events on, and adds the command to the last."""

    def __init__(
        self, listener: Listener, inventory: Inventory, cluster: ClusterSettings, jobs: JobSettings
    ) -> None:
        self._listener, self._inventory = listener, inventory
        self._cluster, self._jobs = cluster, jobs
        self._start = RunStarted("", (), ())
        self._touched: set[str] = set()

    def __call__(self, event: Event) -> None:
        if isinstance(event, RunStarted):
            self._start = event
        elif isinstance(event, TaskFinished):
            # A failed task may have changed something too.
            if event.outcome.status in (Status.CHANGED, Status.FAILED, Status.UNKNOWN):
                self._touched.add(event.delegate or event.host)
        elif isinstance(event, RunFinished):
            event = replace(event, undo_command=self._command(event))
        self._listener(event)

    def _command(self, end: RunFinished) -> str | None:
        rolled_back = {name for name, summary in end.hosts.items() if summary.rolled_back}
        hosts = map(self._inventory.delegate, self._touched - rolled_back)
        nodes = sorted({host.node.name for host in hosts if host and host.node})
        flags = [
            ("-l", ",".join(nodes) if len(nodes) <= _MOST_NODES_NAMED else None),
            ("--kubeconfig", self._cluster.kubeconfig),
            ("--context", self._start.context),
            ("--as", self._cluster.as_user),
            *(("--as-group", group) for group in self._cluster.as_groups),
            ("-n", _unless_default(self._jobs.namespace, "KPLAY_NAMESPACE", DEFAULT_NAMESPACE)),
            ("--image", _unless_default(self._jobs.image, "KPLAY_IMAGE", DEFAULT_IMAGE)),
        ]
        words = [word for flag, value in flags if value for word in (flag, str(value))]
        return shlex.join(["kplay", "undo", self._start.run_id, *words]) if nodes else None


def _unless_default(value: str, variable: str, default: str) -> str | None:
    return None if value == (os.environ.get(variable) or default) else value
