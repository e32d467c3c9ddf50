"""Whether a kubelet answers. Its Node stays Ready for most of a minute after it has stopped."""

import asyncio
from contextlib import suppress
from datetime import datetime

from runner.agent.protocol.timing import Timing
from runner.kube.client.cluster import Cluster
from runner.kube.client.exec_stream import ExecStream
from runner.kube.jobs import diagnosis
from runner.model.errors import ClusterError, Unreachable

_LEASES = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases"
_NO_WAY = (
    "error dialing backend",
    "dial tcp",
    "no preferred addresses",
    "No agent available",
    "x509:",
    "upgrade connection: Unauthorized",
    "upgrade connection: Forbidden",
)
REMEDY = "Check that the machine is up, that its kubelet runs, and that the API server can reach its port."


def out_of_reach(complaint: str) -> Unreachable | None:
    """Whether an exec failed on its way to the container: before the kubelet, or in the runtime."""
    if any(phrase in complaint for phrase in _NO_WAY):
        return Unreachable(f"the API server cannot reach the node's kubelet: {complaint}", REMEDY)
    return diagnosis.exec_failure(complaint)


async def probe(cluster: Cluster, namespace: str, pod: str, node: str, timing: Timing) -> Unreachable | None:
    """Knock with an exec that does nothing. Any answer from the kubelet, even a refusal, will do."""
    try:
        async with asyncio.timeout(timing.probe):
            stream = await ExecStream.open(cluster, namespace, pod, ["true"])
            try:
                await stream.receive()
            finally:
                await stream.close()
    except (ClusterError, ConnectionError) as error:
        return out_of_reach(str(error))
    except TimeoutError:
        if (silence := await _seconds_since_heartbeat(cluster, node)) > timing.stale_kubelet:
            message = f"the node's kubelet does not answer, and last reported {silence:.0f} s ago"
            return Unreachable(message, REMEDY)
    return None


async def _seconds_since_heartbeat(cluster: Cluster, node: str) -> float:
    with suppress(ClusterError, KeyError):
        lease = await cluster.request("GET", f"{_LEASES}/{node}")
        return cluster.api.server_time() - datetime.fromisoformat(lease["spec"]["renewTime"]).timestamp()
    return 0
