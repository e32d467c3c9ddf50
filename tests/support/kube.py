"""Drives the Job transport on the lab, with no engine above it."""

import asyncio
import json
import secrets
from contextlib import asynccontextmanager, contextmanager
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from runner.kube import names
from runner.kube.client.cluster import Cluster
from runner.kube.jobs.transport import JobTransport
from runner.kube.settings import ClusterSettings, JobSettings
from runner.model.calls import RunIdentity
from runner.model.errors import Unreachable
from runner.model.hosts import Host


def unique(stem):
    return f"{stem}-{secrets.token_hex(3)}"


class Run:
    def __init__(self, lab, cluster, settings, check, timing):
        self.lab, self.cluster, self.settings = lab, cluster, settings
        self.identity = RunIdentity(unique("run"), "tester", "play.yml", check=check)
        self.transport = JobTransport(
            cluster, settings, self.identity, lambda host, message: None, timing=timing
        )
        self.warnings = None

    async def host(self, name):
        return Host(name, await self.cluster.node(name))

    async def open(self, name):
        return await self.transport.open(await self.host(name), "segment")

    def objects(self, kinds="jobs,pods"):
        return self.lab.get(kinds, "-n", self.settings.namespace, "-l", f"{names.RUN}={self.identity.id}")[
            "items"
        ]


@asynccontextmanager
async def running(lab, check=True, access=None, timing=None, **job_settings):
    cluster = await Cluster.connect(access or ClusterSettings(lab.kubeconfig))
    try:
        run = Run(lab, cluster, replace(JobSettings(image=lab.image), **job_settings), check, timing)
        await run.transport.prepare()
        try:
            async with asyncio.timeout(120):
                yield run
        finally:
            run.warnings = await run.transport.aclose()
    finally:
        await cluster.close()


@contextmanager
def created(lab, *objects):
    """Objects that exist for the length of a test."""
    text = json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})
    lab.kubectl("create", "-f", "-", input=text)
    try:
        yield
    finally:
        lab.kubectl("delete", "--wait=false", "--ignore-not-found", "-f", "-", input=text)


async def explanation(lab, node, **settings):
    """The cause and the remedy on one line. Nothing may be left behind."""
    async with running(lab, **settings) as run:
        with pytest.raises(Unreachable) as caught:
            await asyncio.wait_for(run.open(node), 60)
    assert run.objects("jobs") == []
    return f"{caught.value.message} => {caught.value.remedy}".replace("\n", " ")


def node_without_kubelet(system="linux", **conditions):
    """A Node object that no machine stands behind."""
    now = datetime.now(UTC).strftime("%FT%TZ")
    listed = [{"type": kind, "status": value, "lastHeartbeatTime": now} for kind, value in conditions.items()]
    metadata = {"name": unique("ghost"), "labels": {"kubernetes.io/os": system}}
    spec = {"unschedulable": True}
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": metadata,
        "spec": spec,
        "status": {"conditions": listed},
    }
