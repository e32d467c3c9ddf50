"""Registers the hollow nodes, keeps them Ready, marks their pods as running, and serves exec.

It prints a line once the nodes exist, and ends when its stdin does.
"""

import asyncio
import itertools
import ssl
import sys
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

from bench.hollow import LEASES, objects, spdy
from bench.hollow.agent import HollowAgent
from runner.kube.client.cluster import NODES, Cluster, core_path
from runner.kube.settings import ClusterSettings
from runner.model.errors import ClusterError

LEASE_SECONDS = 30  # A kubelet takes 10. The node controller allows 50, and the API server has other work.


class Kubelet:
    def __init__(self, cluster, names, namespace):
        self._cluster = cluster
        self._names = names
        self._pods = core_path(namespace, "pods")
        self._agents = {}  # By the pod's name.

    async def register(self, port):
        async def add(name):
            await self._cluster.request("POST", NODES, objects.node(name, port))
            await self._cluster.request("POST", LEASES, objects.lease(name))

        await asyncio.gather(*map(add, self._names))

    async def renew_leases(self, tasks):
        due = time.monotonic()
        for name in itertools.cycle(self._names):
            due += LEASE_SECONDS / len(self._names)
            await asyncio.sleep(due - time.monotonic())
            tasks.create_task(self._patch(f"{LEASES}/{name}", objects.lease(name)))

    async def start_pods(self, tasks):
        ours = set(self._names)
        async for kind, pod in self._cluster.watch(self._pods):
            name = pod["metadata"]["name"]
            if kind == "ADDED" and pod["spec"]["nodeName"] in ours:
                self._agents[name] = partial(HollowAgent, pod["metadata"]["uid"])
                tasks.create_task(self._patch(f"{self._pods}/{name}/status", objects.running(pod)))
            elif kind == "DELETED":
                self._agents.pop(name, None)

    async def serve_exec(self, reader, writer):
        with suppress(OSError, asyncio.IncompleteReadError):
            _, _, _namespace, pod, _container = (await spdy.accept(reader, writer)).split("/")
            await spdy.converse(reader, writer, self._agents[pod])
        writer.close()

    async def _patch(self, path, patch):
        try:
            await self._cluster.request("PATCH", path, patch)
        except ClusterError as error:
            if error.status != 404:
                raise


async def main(kubeconfig, count, namespace, certificate, key):
    cluster = await Cluster.connect(ClusterSettings(kubeconfig=Path(kubeconfig)))
    kubelet = Kubelet(cluster, [f"hollow-{number:04}" for number in range(int(count))], namespace)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    server = await asyncio.start_server(kubelet.serve_exec, objects.ADDRESS, 0, ssl=tls, backlog=1024)
    async with asyncio.TaskGroup() as tasks:
        duties = [tasks.create_task(duty(tasks)) for duty in (kubelet.start_pods, kubelet.renew_leases)]
        await kubelet.register(server.sockets[0].getsockname()[1])
        print("ready", flush=True)
        await asyncio.to_thread(sys.stdin.read)
        for duty in duties:
            duty.cancel()
    await cluster.close()


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
