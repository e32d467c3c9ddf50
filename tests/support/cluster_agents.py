"""Agents in real Jobs, with their waits shortened. As a program, runs its arguments as one pipeline."""

import asyncio
import os
import sys
from contextlib import asynccontextmanager
from pathlib import Path

from runner.agent.protocol.timing import Timing
from runner.kube.client.cluster import Cluster
from runner.kube.jobs.transport import JobTransport
from runner.kube.settings import ClusterSettings, JobSettings
from runner.model.calls import RunIdentity
from runner.model.hosts import Host
from tests.lab.choice import choose_lab
from tests.support.local_agents import results, shell
from tests.support.waiting import until

BRISK = Timing(heartbeat=0.25, silence=10, unit_settle=2, unit_glance=1)


def a_run():
    return RunIdentity(os.urandom(4).hex(), "alice", "site.yml")


@asynccontextmanager
async def agent_on(lab, node, run=None, timing=BRISK, **settings):
    cluster = await Cluster.connect(ClusterSettings(Path(lab.kubeconfig)))
    transport = JobTransport(
        cluster, JobSettings(image=lab.image, **settings), run or a_run(), lambda host, text: None, timing
    )
    try:
        await transport.prepare()
        connection = await transport.open(Host(node.name, await cluster.node(node.name)), "test")
        try:
            yield connection
        finally:
            await connection.close()
    finally:
        await transport.aclose()
        await cluster.close()


async def running(connection, node, command):
    """A call that is known to have started."""
    mark = f"/run/started-{os.urandom(4).hex()}"
    task = asyncio.create_task(connection.call(shell(f"touch {mark}; {command}")))
    await until(lambda: node.sh(f"ls {mark}", check=False))
    return task


def pod_of(lab, node):
    # An agent can answer before its kubelet has reported the pod as Running.
    selector = f"--field-selector=spec.nodeName={node.name},status.phase!=Succeeded,status.phase!=Failed"
    pods = lab.get("pods", "-n", "kplay", selector)["items"]
    return max(pods, key=lambda pod: pod["metadata"]["creationTimestamp"])["metadata"]["name"]


def agents_of(node, command="no.run.connected"):
    """The ids of a node's supervisors and workers, found by words of their command."""
    pattern = f"[{command[0]}]{command[1:]}"
    paths = node.sh(f"grep -ls '{pattern}' /proc/[0-9]*/cmdline", check=False).split()
    return [path.split("/")[2] for path in paths]


def streams_of(node):
    """The ids of the processes that carry a controller's stream to a node's agent."""
    return agents_of(node, "does.not.listen")


def in_pods(node):
    """The ids of the node's supervisors, as words."""
    cgroups = {pid: node.sh(f"cat /proc/{pid}/cgroup", check=False) for pid in agents_of(node)}
    return " ".join(pid for pid in cgroups if "kubepods" in cgroups[pid])


async def main(name, *commands):
    lab = choose_lab()
    async with agent_on(
        lab, lab.node(name), timing=BRISK._replace(patience=4, rejoin=4, silence=1)
    ) as connection:
        await results(connection, *map(shell, commands))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
