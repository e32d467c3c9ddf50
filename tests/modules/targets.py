"""Where module cases run: the real engine and agent, on this machine or on a lab node.

A target keeps its agent from one case to the next, since a Job for each would take most of the time.
"""

import asyncio
import subprocess
import threading
from functools import cache, partial
from itertools import count
from pathlib import Path
from unittest.mock import patch

import pytest
import yaml

from runner.channel import bootstrap
from runner.channel.local import LocalTransport
from runner.channel.session import open_session
from runner.engine.run import Run
from runner.engine.state.run_context import RunDependencies
from runner.engine.task.outcomes import from_error
from runner.inventory import Inventory
from runner.kube.settings import ClusterSettings, JobSettings
from runner.model.calls import ModuleCall, RunIdentity
from runner.model.errors import LoadErrors
from runner.model.events import TaskFinished
from runner.model.secrets import Secrets
from runner.project.options import ProjectOptions, RunOptions
from runner.project.project import load_project

IDENTITY = RunIdentity("modulecases", "tests", "cases")
_PROBES = {"_undo_probe": "undo_probe.py", "_snapshots": "snapshots.py"}
_serials = count()


@cache
def _code_with_probes():
    here = Path(__file__).parent
    probes = {f"runner/agent/modules/{name}.py": (here / file).read_text() for name, file in _PROBES.items()}
    sources = bootstrap.sources() | probes
    with patch.object(bootstrap, "sources", lambda: sources):
        return bootstrap.code_frame.__wrapped__()


class Target:
    """`begin` starts a case in a new scratch folder, `dir`; `sh` and `task` then work in it."""

    def __init__(self, folders, node=None, lab=None):
        self.node = node
        self._folders, self._lab = folders, lab
        self._loop = asyncio.new_event_loop()  # In a thread, so that heartbeats go on between cases.
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        self._cluster = self._connection = None
        self._nodes = []
        # With a state folder of its own, the agent's hold keeps no other test waiting.
        self.state_dir = (
            node.sh("mktemp -d /var/tmp/state.XXXXXX").strip() if node else folders.mktemp("state")
        )
        self._transport = self._wait(self._connect()) if node else LocalTransport(IDENTITY, self.state_dir)

    def begin(self, files=None):
        self.playbook_dir = self._folders.mktemp("playbook")
        for name, content in (files or {}).items():
            path = self.playbook_dir / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        if self.node:
            self.dir = self.node.sh(
                "umask 022; dir=$(mktemp -d /var/tmp/case.XXXXXX); chmod 755 $dir; printf $dir"
            )
        else:
            self.dir = str(self._folders.mktemp("case"))

    def sh(self, script):
        if not script:
            return ""
        script = f"set -e; cd {self.dir}\n{script}"
        if self.node:
            return self.node.sh(script)
        done = subprocess.run(["sh", "-c", script], capture_output=True, timeout=120, check=False)
        assert done.returncode == 0, done
        return done.stdout.decode(errors="surrogateescape")

    def task(self, task, check=False):
        """Run one task, with --diff, and return its Outcome."""
        return self.tasks([task], check)[-1]

    def tasks(self, tasks, check=False):
        playbook = self.playbook_dir / f"case-{next(_serials)}.yml"
        play = {"hosts": self.node.name if self.node else "localhost", "gather_facts": False, "tasks": tasks}
        playbook.write_text(yaml.safe_dump([play], sort_keys=False))
        try:
            project = load_project(ProjectOptions((str(playbook),)), Secrets())
        except LoadErrors as refusal:
            return [from_error(refusal)]
        inventory, events = Inventory(project.sources, self._nodes), []

        async def execute():
            dependencies = RunDependencies(IDENTITY, inventory, self._itself, self._its_cluster, self._nobody)
            options = RunOptions(check=check, diff=True)
            await Run(
                project, options, dependencies, [inventory.host(play["hosts"])], events.append
            ).execute()

        self._wait(execute())
        return [event.outcome for event in events if isinstance(event, TaskFinished)]

    def remember(self):
        """Note the tree as it is, and start the agent's undo afresh."""
        if not self._connection:
            self.task({"ping": {}})
        self._probe("remember")

    def undo(self):
        """Roll back. Returns the paths that are not as `remember` found them, and those said to be lost."""
        answer = self._probe("undo")
        return answer["differing"], answer["lost"]

    def _probe(self, step):
        folders = [self.dir, "/etc"] if self.node else [self.dir]
        args = {"step": step, "folders": folders, "state_dir": str(self.state_dir), "run_id": IDENTITY.id}
        result = self._wait(self._connection.call(ModuleCall("_undo_probe", args)))
        assert not result.failed, result.values
        return result.values

    def close(self):
        self._wait(self._close())
        self._loop.call_soon_threadsafe(self._loop.stop)

    async def rollback_of_lost_agent(self, host):
        return await self._transport.rollback_of_lost_agent(host)

    async def open(self, host, segment, together=False):
        if not self._connection:
            with (
                patch("runner.channel.reliable_stream.code_frame", _code_with_probes),
                patch(
                    "runner.kube.jobs.transport.open_session", partial(open_session, state_dir=self.state_dir)
                ),
            ):
                self._connection = await self._transport.open(host, segment)
        return _KeptOpen(self._connection)

    def _wait(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(timeout=280)

    async def _connect(self):
        from runner.kube.client.cluster import Cluster
        from runner.kube.jobs.transport import JobTransport

        self._cluster = await Cluster.connect(ClusterSettings(self._lab.kubeconfig))
        self._nodes = [await self._cluster.node(self.node.name)]
        transport = JobTransport(self._cluster, JobSettings(image=self._lab.image), IDENTITY, lambda *_: None)
        await transport.prepare()
        return transport

    async def _close(self):
        if self._connection:
            await self._connection.close()
        if self._cluster:
            await self._transport.aclose()
            await self._cluster.close()

    async def _itself(self, _host):
        return self

    async def _its_cluster(self):
        return self._cluster

    async def _nobody(self, *_):
        return None


class _KeptOpen:
    def __init__(self, connection):
        self._connection = connection

    def __getattr__(self, name):
        return getattr(self._connection, name)

    async def close(self, _close_reason):
        return ()


@pytest.fixture(scope="session")
def local(tmp_path_factory):
    target = Target(tmp_path_factory)
    yield target
    target.close()


@pytest.fixture(scope="session")
def on_node(tmp_path_factory, lab, scratch_nodes):
    """Gives the target on the session's throw-away node of a family."""
    targets = []

    @cache
    def of_family(family):
        targets.append(Target(tmp_path_factory, scratch_nodes(family), lab))
        return targets[-1]

    yield lambda family="debian": of_family(family)
    for target in targets:
        target.close()


@pytest.fixture(scope="module")
def on_vm(tmp_path_factory, lab, vm):
    """For one test file only: other files reboot this node."""
    target = Target(tmp_path_factory, vm, lab)
    yield target
    target.close()
