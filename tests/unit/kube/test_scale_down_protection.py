"""The marks are written against the watched Node, which may be out of date."""

import asyncio

import pytest

from runner.kube.nodes.scale_down_protection import (
    AUTOSCALER_KEYS,
    PROTECTING_RUN,
    UPDATES_AT_ONCE,
    ProtectingRun,
    ScaleDownProtection,
    remove_protection,
)
from runner.model.calls import RunIdentity
from runner.model.hosts import Node
from tests.unit.kube.server import status

OURS = {PROTECTING_RUN: str(ProtectingRun("run", "alice", 0, [*AUTOSCALER_KEYS]))}
MARKED = OURS | dict.fromkeys(AUTOSCALER_KEYS, "true")
TAKEN_OVER = MARKED | {PROTECTING_RUN: str(ProtectingRun("other", "bob", 0, [*AUTOSCALER_KEYS]))}


@pytest.mark.parametrize(
    ("watched", "version", "actual", "methods", "left"),
    [
        (MARKED, "2", MARKED, "PATCH", {}),
        (MARKED, "1", MARKED, "PATCH GET PATCH", {}),
        ({}, "1", MARKED, "GET PATCH", {}),
        (MARKED, "1", TAKEN_OVER, "PATCH GET", TAKEN_OVER),
    ],
    ids=["current", "stale", "from before the marks", "from before another run"],
)
def test_the_watched_node_saves_a_request_and_decides_nothing(
    server, watched, version, actual, methods, left
):
    metadata = {"name": "a", "uid": "a", "resourceVersion": "2", "annotations": actual}

    async def handle(request):
        if request.method == "PATCH":
            patch = (await request.json())["metadata"]
            if patch["resourceVersion"] != metadata["resourceVersion"]:
                return status(409)
            merged = metadata["annotations"] | patch["annotations"]
            metadata["annotations"] = {key: value for key, value in merged.items() if value}
        return {"metadata": metadata}

    async def scenario():
        async with server.serving(handle) as cluster:
            await remove_protection(
                cluster, "a", "run", Node("a", annotations=watched, resource_version=version)
            )

    asyncio.run(scenario())
    assert " ".join(request.method for request in server.requests) == methods
    assert metadata["annotations"] == left


def test_a_node_at_the_end_of_a_long_queue_can_wait_for_its_marks(server):
    nodes = {f"n{number}": Node(f"n{number}") for number in range(3 * UPDATES_AT_ONCE)}
    last = list(nodes)[-1]

    async def handle(request):
        return {"metadata": {"name": request.path.rpartition("/")[2], "uid": "a"}}

    async def scenario():
        async with server.serving(handle) as cluster:
            protection = ScaleDownProtection(cluster, RunIdentity("run", "alice", "site"), nodes)
            for node in nodes.values():
                protection.set(node)
            await protection.written(last)
            patched = [request.path for request in server.requests if request.method == "PATCH"]
            await protection.close()
            return patched

    assert f"/api/v1/nodes/{last}" in asyncio.run(scenario())
