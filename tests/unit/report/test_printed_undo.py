"""The `kplay undo` command that a run prints, and the nodes that such a command works on."""

import shlex
from dataclasses import replace
from pathlib import Path

import pytest

from runner.cli import kplay
from runner.cli.undo_command import UndoCommand
from runner.cli.undoing import Undoing
from runner.cluster_access import select
from runner.engine.plays import hosts_of
from runner.inventory import Inventory
from runner.kube.settings import ClusterSettings, JobSettings
from runner.model.events import ExitCode, Outcome, RunFinished, RunStarted, Status, TaskFinished, TaskInfo
from runner.model.hosts import Node
from runner.model.secrets import Secrets
from runner.project.options import ProjectOptions
from runner.project.project import load_project

RUN = "5f3a9c1e07"
NODES = [
    Node("a", "a"),
    Node("b", "b", labels={"node-role.kubernetes.io/worker": ""}),
    *(Node(name, name) for name in ("worker", "all", *"cdefghij")),
]


@pytest.fixture(autouse=True)
def own_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("KPLAY_NAMESPACE", raising=False)
    monkeypatch.delenv("KPLAY_IMAGE", raising=False)


def parsed(name, *args):
    return kplay.get_command(None, name).make_context(name, list(args))


def inventory_of(context):
    options = ProjectOptions((), context.params["inventory"])
    return Inventory(load_project(options, Secrets()).sources, NODES)


def printed(changed, *flags, cluster=None, jobs=None):
    told = []
    with parsed("run", "site.yml", *flags) as run:
        listener = UndoCommand(
            told.append, inventory_of(run), cluster or ClusterSettings(), jobs or JobSettings()
        )
        listener(replace(RunStarted(RUN, (), ()), context="prod"))
        for host, status in ({"a": Status.OK} | dict.fromkeys(changed, Status.CHANGED)).items():
            listener(TaskFinished(TaskInfo(1, "", "copy"), host, Outcome(status)))
        listener(RunFinished({}, ExitCode.OK, 0))
    return told[-1].undo_command


def nodes_asked(command):
    undo = parsed(*shlex.split(command)[1:])
    hosts = select(inventory_of(undo), undo.params["limit"]).hosts
    return sorted(host.node.name for host in hosts if host.node)


def test_it_names_the_changed_nodes_and_acts_as_the_run_did():
    cluster = ClusterSettings(as_user="ada", as_groups=("ops", "on call"))
    assert printed(["b"], cluster=cluster, jobs=JobSettings("other")) == (
        f"kplay undo {RUN} -l b --context prod --as ada --as-group ops --as-group 'on call' -n other"
    )


def test_it_has_the_runs_pod_patch_and_inventory_and_what_opens_that():
    Path("inventory").write_text("a\n")
    Path("my hosts").write_text("second ansible_host=b\n")
    Path("secret").mkdir()
    flags = ["-i", "my hosts", "-i", "c,", "--pod-patch=patch.yml", "--secret-folder=secret", "-J"]
    flags += ["--vault-password-file=password", "--vault-id=prod@client"]

    command = printed(["second"], *flags, "-e", "token=hush")

    run, undo = parsed("run", "site.yml", *flags).params, parsed(*shlex.split(command)[1:]).params
    vault = ("secret_folders", "ask_vault_pass", "vault_password_file", "vault_id")
    for name in ("inventory", "pod_patch", *vault):
        assert undo[name] == run[name]
    assert nodes_asked(command) == ["b"] and "hush" not in command


@pytest.mark.parametrize(
    ("inventory", "changed", "asked"),
    [
        pytest.param("a\n", ["a", "b"], ["a", "b"], id="a delegate that is not listed"),
        pytest.param("a\n", [*"bcdefghij"], [*"bcdefghij"], id="many such"),
        pytest.param("a\ntwin-[1:2] ansible_host=b\n", ["twin-1"], ["b"], id="two hosts for a node"),
        pytest.param("worker\nb\n", ["worker"], ["b", "worker"], id="a node with a group's name"),
    ],
)
def test_it_reaches_a_node_that_its_name_would_not_select(inventory, changed, asked):
    Path("inventory").write_text(inventory)
    assert nodes_asked(printed(changed)) == asked


def test_it_does_without_an_inventory_from_git():
    Path("inventory").write_text("a\n")
    (in_clone := Path("hosts")).write_text("b\n")
    command = printed(["b"], "--git=nodes", "-i", "hosts")
    in_clone.unlink()
    assert nodes_asked(command) == ["b"]


def test_an_undo_takes_no_node_for_the_group_of_its_name():
    answers = {"worker": Status.CHANGED, "b": Status.SKIPPED, "all": Status.UNREACHABLE, "a": Status.OK}
    outcomes = {name: Outcome(status) for name, status in (answers | {"gone": Status.OK}).items()}
    project = Undoing(RUN, False, ProjectOptions(())).project(outcomes, ("1",))
    inventory = Inventory(project.sources, NODES)

    plays = [hosts_of(play, inventory, select(inventory, None).hosts) for play in project.plays]

    assert [[host.name for host in hosts] for hosts in plays] == [["worker", "a"], ["all"]]


def test_a_run_that_changed_no_node_prints_none(offline):
    play = "- {hosts: localhost, gather_facts: false, tasks: [copy: {dest: out, content: text}]}"
    ran = offline.play(play, "--keep-undo=1h", "-o", "json")
    assert (ran.code, ran.json["run"]["undo_command"]) == (0, None), ran
