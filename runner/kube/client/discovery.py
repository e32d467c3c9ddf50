"""Finds a kind with the `kubernetes` package's dynamic client. Its import is slow, so import this late."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import nullcontext, suppress
from typing import Any

from kubernetes import dynamic
from kubernetes.client import ApiClient

from runner.kube.client.cluster import Object
from runner.kube.client.resource import Resource
from runner.model.errors import ClusterError, near_miss


class _DynamicClient(dynamic.DynamicClient):  # type: ignore[misc]
    """Sends through kplay's client, and so has the run's server, credentials and impersonation."""

    def __init__(self, get: Callable[[str], Object], cache_file: str) -> None:
        self._get = get
        super().__init__(ApiClient(), cache_file)

    def request(self, _method: str, path: str, serializer: Any = dynamic.ResourceInstance) -> Any:
        return serializer(self, self._get(f"/{path.lstrip('/')}"))


def discover(get: Callable[[str], Object], kind: str, api_version: str) -> Resource:
    """`kind` may be any name that kubectl takes. Of several groups with it, the server's first wins."""
    kinds = set()
    # The client's own cache would lie in a shared folder, under a name that anyone can guess.
    with tempfile.TemporaryDirectory() as folder:
        for found in _resources(_DynamicClient(get, f"{folder}/cache"), api_version):
            if _answers_to(found, kind):
                return Resource(found.kind, found.group_version, found.name, found.namespaced)
            kinds.add(found.kind)
    within = f" in `{api_version}`" if api_version else ""
    raise ClusterError(
        f"the cluster has no kind `{kind}`{within}{near_miss(kind, kinds)}",
        "`kubectl api-resources` lists the kinds, each with its `api_version`.",
    )


def _answers_to(resource: Any, kind: str) -> bool:
    """The name may go on with a group, as in `deployments.apps` and `deployments.v1.apps`."""
    name, _, within = kind.lower().partition(".")
    names = (resource.kind.lower(), resource.name, resource.singular_name, *(resource.short_names or ()))
    return name in names and within in ("", resource.group, f"{resource.api_version}.{resource.group}")


def _resources(client: _DynamicClient, api_version: str) -> Iterator[Any]:
    """One group at a time, so that a search ends at its first match."""
    for prefix, groups in client.resources.parse_api_groups().items():
        for group, versions in groups.items():
            for version in versions:
                if api_version in ("", f"{group}/{version}".lstrip("/")) and (group or prefix == "api"):
                    # An API that is down, as that of metrics often is, must not hide the groups after it.
                    with suppress(ClusterError) if group and not api_version else nullcontext():
                        yield from _resources_of(client, prefix, group, version)


def _resources_of(client: _DynamicClient, prefix: str, group: str, version: str) -> Iterator[Any]:
    by_kind = client.resources.get_resources_for_api_version(prefix, group, version, preferred=True)
    for resources in by_kind.values():
        yield from (each for each in resources if not isinstance(each, dynamic.ResourceList))
