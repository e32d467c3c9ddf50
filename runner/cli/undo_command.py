"""The `kplay undo` command that ends the summary of a run with `--keep-undo`."""

import os
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import click

from runner.inventory import Inventory
from runner.kube.settings import DEFAULT_IMAGE, DEFAULT_NAMESPACE, ClusterSettings, JobSettings
from runner.model.events import Event, Listener, RunFinished, RunStarted, Status, TaskFinished

_MOST_NODES_NAMED = 8  # With more, the command asks every node.
_INVENTORY_FLAGS = {  # With what may be needed to open it. -e is left out, since it may hold a secret.
    "inventory": "-i",
    "vault_password_file": "--vault-password-file",
    "vault_id": "--vault-id",
    "secret_folders": "--secret-folder",
}


class UndoCommand:
    """Passes a run's events on, and adds the command to the last."""

    def __init__(
        self, listener: Listener, inventory: Inventory, cluster: ClusterSettings, jobs: JobSettings
    ) -> None:
        self._listener, self._inventory = listener, inventory
        self._cluster, self._jobs = cluster, jobs
        self._typed = click.get_current_context().params
        # A clone from Git is gone after the run. The others are asked now, before `add_host` adds to them.
        self._reachable = set() if self._typed["git_url"] else _reachable_nodes(inventory)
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
            ("--kubeconfig", self._cluster.kubeconfig),
            ("--context", self._start.context),
            ("--as", self._cluster.as_user),
            *(("--as-group", group) for group in self._cluster.as_groups),
            ("-n", _unless_default(self._jobs.namespace, "KPLAY_NAMESPACE", DEFAULT_NAMESPACE)),
            ("--image", _unless_default(self._jobs.image, "KPLAY_IMAGE", DEFAULT_IMAGE)),
            ("--pod-patch", self._typed["pod_patch"]),
        ]
        words = [word for flag, value in flags if value for word in (flag, str(value))]
        undo = ["kplay", "undo", self._start.run_id, *self._selecting(nodes), *words]
        return shlex.join(undo) if nodes else None

    def _selecting(self, nodes: Sequence[str]) -> list[str]:
        if not self._reachable.issuperset(nodes):
            return ["-i", f"{','.join(nodes)},"]
        # In a limit, a node's name stands for the group of that name, if there is one.
        can_name = len(nodes) <= _MOST_NODES_NAMED and self._inventory.groups.keys().isdisjoint(nodes)
        return [*["-l", ",".join(nodes)] * can_name, *_inventory_flags(self._typed)]


def _reachable_nodes(inventory: Inventory) -> set[str]:
    """Those that an undo with this inventory can work on. It refuses one that has two hosts for a node."""
    nodes = [host.node.name for host in inventory.hosts.values() if host.node]
    return set(nodes) if len(set(nodes)) == len(nodes) else set()


def _inventory_flags(typed: Mapping[str, Any]) -> Iterator[str]:
    for name, flag in _INVENTORY_FLAGS.items():
        for value in typed[name]:
            yield from (flag, str(value))
    if typed["ask_vault_pass"]:
        yield "--ask-vault-pass"


def _unless_default(value: str, variable: str, default: str) -> str | None:
    return None if value == (os.environ.get(variable) or default) else value
