"""The `kplay undo` command that a run prints."""

from dataclasses import replace

from runner.cli.undo_command import UndoCommand
from runner.inventory import Inventory, Sources
from runner.kube.settings import ClusterSettings, JobSettings
from runner.model.events import ExitCode, Outcome, RunFinished, RunStarted, Status, TaskFinished, TaskInfo
from runner.model.hosts import Node


def test_it_names_the_changed_nodes_and_acts_as_the_run_did(monkeypatch):
    monkeypatch.delenv("KPLAY_NAMESPACE", raising=False)
    monkeypatch.delenv("KPLAY_IMAGE", raising=False)
    told = []
    inventory = Inventory(Sources(), [Node("a", "a"), Node("b", "b")])
    cluster = ClusterSettings(as_user="ada", as_groups=("ops", "on call"))
    listener = UndoCommand(told.append, inventory, cluster, JobSettings("other"))
    listener(replace(RunStarted("5f3a9c1e07", (), ()), context="prod"))
    for host, status in {"a": Status.OK, "b": Status.CHANGED}.items():
        listener(TaskFinished(TaskInfo(1, "", "copy"), host, Outcome(status)))
    listener(RunFinished({}, ExitCode.OK, 0))
    assert told[-1].undo_command == (
        "kplay undo 5f3a9c1e07 -l b --context prod --as ada --as-group ops --as-group 'on call' -n other"
    )
