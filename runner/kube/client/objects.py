"""Reads objects of any kind, for the `k8s` lookup."""

import asyncio
from typing import Any
from urllib.parse import quote

from runner.kube.client.api_errors import ApiError
from runner.kube.client.cluster import Cluster, Object
from runner.kube.client.resource import Resource
from runner.model.errors import ClusterError
from runner.model.queries import ObjectQuery

_DISCOVERY_SECONDS = 10
# These need no discovery, and so none of the second that importing the `kubernetes` package takes.
_WELL_KNOWN = {
    "configmap": Resource("ConfigMap", "v1", "configmaps", namespaced=True),
    "deployment": Resource("Deployment", "apps/v1", "deployments", namespaced=True),
    "secret": Resource("Secret", "v1", "secrets", namespaced=True),
}


async def read_objects(cluster: Cluster, query: ObjectQuery) -> list[Any]:
    if query.cluster_info == "version":
        return [{"kubernetes": await cluster.request("GET", "/version")}]
    if query.cluster_info == "api_groups":
        return [["", *(group["name"] for group in (await cluster.request("GET", "/apis"))["groups"])]]
    resource = await _resource(cluster, query)
    try:
        if query.name:
            path = f"{resource.path(query.namespace or 'default')}/{quote(query.name, safe='')}"
            return [await cluster.request("GET", path)]
        return await _listed(cluster, resource, query)
    except ApiError as refusal:
        if refusal.status != 404:
            raise
        return []


async def _listed(cluster: Cluster, resource: Resource, query: ObjectQuery) -> list[Object]:
    """Not `Cluster.list`, which wants a UID in each object: those of the metrics API have none."""
    selectors = {"labelSelector": query.label_selector, "fieldSelector": query.field_selector}
    listed = await cluster.request("GET", resource.path(query.namespace), params=selectors)
    return [
        {"apiVersion": resource.api_version, "kind": resource.kind, **each}
        for each in listed.get("items") or ()
    ]


async def _resource(cluster: Cluster, query: ObjectQuery) -> Resource:
    known = _WELL_KNOWN.get(query.kind.lower())
    if known and query.api_version in ("", "v1", known.api_version):
        return known
    from runner.kube.client.discovery import discover

    loop = asyncio.get_running_loop()

    def get(path: str) -> Object:
        try:
            asking = asyncio.wait_for(cluster.request("GET", path), _DISCOVERY_SECONDS)
            return asyncio.run_coroutine_threadsafe(asking, loop).result()
        except TimeoutError:
            remedy = "`kubectl get apiservices` shows which of its APIs are available."
            raise ClusterError(f"the cluster does not answer for {path}", remedy) from None

    return await asyncio.to_thread(discover, get, query.kind, query.api_version)
