"""Everything that talks to the Kubernetes API.

The HTTP client is slow to import, so importing this package does not load it.
"""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from runner.kube.client.cluster import Cluster

__all__ = ["Cluster"]


def __getattr__(name: str) -> Any:
    if name != "Cluster":
        raise AttributeError(name)
    from runner.kube.client.cluster import Cluster

    return Cluster
