"""Drives the Job transport on the lab, with no engine above it."""

import asyncio
import json
import secrets
from contextlib import asynccontextmanager, contextmanager
from dataclasses import replace

from runner.kube import names
from runner.kube.client.cluster import Cluster
from runner.kube.jobs.transport import JobTransport
from runner.kube.settings import ClusterSettings, JobSettings
from runner.model.calls import ModuleCall, RunIdentity
from runner.model.hosts import Host

PING = ModuleCall("ping", {})


def unique(stem):
    return f"{stem}-{secrets.token_hex(3)}"


class Run:
    def __init__(self, lab, cluster, settings, check):
        self.lab, self.cluster, self.settings = lab, cluster, settings
        self.identity = RunIdentity(unique("run"), "tester", "play.yml", check=check)
        self.transport = JobTransport(cluster, settings, self.identity, lambda host, message: None)
        self.warnings = None

    async def host(self, name):
        return Host(name, await self.cluster.node(name))

    async def open(self, name):
        return await self.transport.open(await self.host(name), "link")

    def objects(self, kinds="jobs,pods"):
        return self.lab.get(kinds, "-n", self.settings.namespace, "-l", f"{names.RUN}={self.identity.id}")[
            "items"
        ]


@asynccontextmanager
async def running(lab, check=True, access=None, **job_settings):
    cluster = await Cluster.connect(access or ClusterSettings(lab.kubeconfig))
    try:
        run = Run(lab, cluster, replace(JobSettings(image=lab.image), **job_settings), check)
        await run.transport.prepare()
        try:
            async with asyncio.timeout(120):
                yield run
        finally:
            run.warnings = await run.transport.aclose()
    finally:
        await cluster.close()


async def until(condition):
    """`condition` is a coroutine function. The run's own limit bounds the wait."""
    while not await condition():  # noqa: ASYNC110
        await asyncio.sleep(0.05)


@contextmanager
def created(lab, *objects):
    """Objects that exist for the length of a test."""
    text = json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})
    lab.kubectl("create", "-f", "-", input=text)
    try:
        yield
    finally:
        lab.kubectl("delete", "--wait=false", "--ignore-not-found", "-f", "-", input=text)
