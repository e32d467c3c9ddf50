"""The cluster as the rest of kplay sees it: objects as plain dictionaries."""

import asyncio
import builtins
import time
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from typing import Any, Self
from urllib.parse import quote

from runner.kube.client.answers import WrongAnswer, is_event, is_list, is_object
from runner.kube.client.api import Api, Params
from runner.kube.client.api_errors import ApiError, NetworkError
from runner.kube.client.kubeconfig import find_context
from runner.kube.client.watch_retries import WatchRetries
from runner.kube.settings import ClusterSettings
from runner.model.errors import ClusterError, KplayError
from runner.model.hosts import Node

Object = dict[str, Any]

NODES = "/api/v1/nodes"
PAGE_SIZE = 500
LIST_ATTEMPTS = 3
WATCH_SECONDS = 120
REWATCH_SECONDS = 0.5
QUIET_WATCH_SECONDS = 1.0  # A watch that brings nothing has worked if it stays open for so long.


class Cluster:
    """Every method raises ClusterError, after bounded retries of what may pass."""

    def __init__(self, api: Api, warn: Callable[[KplayError], None]) -> None:
        self.api = api
        self.warn = warn
        self._warned: set[str] = set()
        self.context = api.kube_context.name
        self.server = api.kube_context.server

    @classmethod
    async def connect(cls, settings: ClusterSettings) -> Self:
        """Read the kubeconfig. Nothing is sent before the first request."""
        return cls(Api(find_context(settings), settings.warn), settings.warn)

    async def close(self) -> None:
        await self.api.close()

    async def user(self) -> str:
        """Who the API server takes us for. Before Kubernetes 1.28, the kubeconfig's name for us."""
        review = {"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"}
        try:
            answer = await self.request("POST", "/apis/authentication.k8s.io/v1/selfsubjectreviews", review)
        except ApiError as refusal:
            if refusal.status not in (403, 404):
                raise
            return str(self.api.kube_context.user.get("as") or self.api.kube_context.user_name)
        try:
            return str(answer["status"]["userInfo"]["username"])
        except (KeyError, TypeError):
            raise WrongAnswer(self.server, "it does not say who you are") from None

    async def nodes(self) -> builtins.list[Node]:
        return [Node.from_object(node) for node in await self.list(NODES)]

    async def node(self, name: str) -> Node | None:
        found = await self.find(node_path(name))
        return Node.from_object(found) if found else None

    async def patch_node(self, name: str, patch: Object) -> Node:
        """Apply a JSON merge patch."""
        return Node.from_object(self._checked(await self.request("PATCH", node_path(name), patch)))

    async def request(self, method: str, path: str, body: Any = None, params: Params | None = None) -> Object:
        """PATCH takes a merge patch, or a list for a JSON patch.

        A POST whose answer was lost is sent again, so it may end in 409. An eviction that a
        PodDisruptionBudget blocks raises its 429 at once.
        """
        answer: Object = await self.api.request(method, path, body, params)
        return answer

    async def find(self, path: str) -> Object | None:
        found = await self._unless_missing("GET", path)
        return None if found is None else self._checked(found)

    async def delete(self, path: str, **options: Any) -> None:
        """Delete an object, if it is there, and in the background what it owns."""
        await self._unless_missing("DELETE", path, {"propagationPolicy": "Background", **options})

    async def list(self, path: str, params: Params | None = None) -> builtins.list[Object]:
        return (await self._snapshot(path, params or {}))[0]

    async def watch(
        self,
        path: str,
        params: Params | None = None,
        *,
        listed: asyncio.Event | None = None,
        only_news: bool = False,
    ) -> AsyncGenerator[tuple[str, Object]]:
        """ADDED for each object, then each change, through outages of any length once it has begun.

        An object deleted during an outage comes with only its name, namespace and UID. `listed` is set
        after the first list. `only_news` skips every list, and so what happens during an outage.
        Any other failure ends the watch if it lasts, as `WatchRetries` decides.
        """
        params = params or {}
        known: dict[str, Object] = {}
        version, begun = "", False
        retries = WatchRetries(self.warn, self._warned)
        while True:
            started = time.monotonic()
            try:
                if not version:
                    objects, version = await self._snapshot(path, params, only_news)
                    for change in _differences(known, objects):
                        yield _noted(known, *change)
                    begun, objects = True, []
                    if listed:
                        listed.set()
                async with aclosing(self._changes(path, params, version, retries)) as changes:
                    async for kind, changed in changes:
                        version = changed["metadata"]["resourceVersion"]
                        if kind != "BOOKMARK":
                            yield (kind, changed) if only_news else _noted(known, kind, changed)
            except ClusterError as error:
                if not begun:
                    raise
                may_pass = error.status == 410 or bool(self.api.patience(error))
                await asyncio.sleep(retries.pause_after(error, may_pass))
                if not isinstance(error, NetworkError | WrongAnswer):
                    version = ""
            await asyncio.sleep(started + REWATCH_SECONDS - time.monotonic())

    async def _changes(
        self, path: str, params: Params, version: str, retries: WatchRetries
    ) -> AsyncGenerator[tuple[str, Object]]:
        query = {**params, "watch": "1", "allowWatchBookmarks": "true", "resourceVersion": version}
        query["timeoutSeconds"] = WATCH_SECONDS
        async with self.api.follow(path, query, WATCH_SECONDS + 15) as events:
            opened, heard = time.monotonic(), False
            try:
                async for event in events:
                    if not is_event(event):
                        raise WrongAnswer(self.server, "it sent JSON that is not a watch's event")
                    if event["type"] == "ERROR":  # Whichever it is, a new list mends it.
                        raise ClusterError(str(event["object"].get("message", "")), status=410)
                    heard = True
                    retries.worked()
                    yield event["type"], event["object"]
            except ClusterError as error:
                was_open = QUIET_WATCH_SECONDS < time.monotonic() - opened < WATCH_SECONDS
                if was_open and not isinstance(error, WrongAnswer):
                    retries.worked()
                raise
        if not heard and time.monotonic() < opened + QUIET_WATCH_SECONDS:
            raise WrongAnswer(self.server, "it ends each watch at once")
        retries.worked()

    def _checked(self, answer: Object) -> Object:
        if not is_object(answer):
            raise WrongAnswer(self.server, "it sent JSON that is not a Kubernetes object")
        return answer

    async def _snapshot(
        self, path: str, params: Params, only_version: bool = False, attempts: int = LIST_ATTEMPTS
    ) -> tuple[builtins.list[Object], str]:
        objects: builtins.list[Object] = []
        query = {**params, "limit": 1 if only_version else PAGE_SIZE}
        while True:
            try:
                page = await self.request("GET", path, params=query)
            except ApiError as refusal:
                if refusal.status != 410 or attempts == 1:
                    raise
                return await self._snapshot(path, params, only_version, attempts - 1)
            if not is_list(page):
                raise WrongAnswer(self.server, "it sent JSON that is not a list of objects")
            if "continue" in query and page["metadata"].get("continue") == query["continue"]:
                raise WrongAnswer(self.server, "it repeats a page of a list")
            if not only_version:
                objects += page.get("items") or ()
            query["continue"] = page["metadata"].get("continue")
            if only_version or not query["continue"]:
                return objects, page["metadata"]["resourceVersion"]

    async def _unless_missing(self, method: str, path: str, body: Any = None) -> Object | None:
        try:
            return await self.request(method, path, body)
        except ApiError as refusal:
            if refusal.status != 404:
                raise
            return None


def node_path(name: str) -> str:
    return f"{NODES}/{quote(name, safe='')}"


def namespaced_path(api_version: str, namespace: str, resource: str) -> str:
    root = "apis" if "/" in api_version else "api"
    return f"/{root}/{api_version}/namespaces/{quote(namespace, safe='')}/{resource}"


def core_path(namespace: str, resource: str) -> str:
    return namespaced_path("v1", namespace, resource)


def jobs_path(namespace: str) -> str:
    return namespaced_path("batch/v1", namespace, "jobs")


def _noted(known: dict[str, Object], kind: str, changed: Object) -> tuple[str, Object]:
    metadata = changed["metadata"]
    if kind == "DELETED":
        known.pop(metadata["uid"], None)
    else:
        kept = ("name", "namespace", "uid", "resourceVersion")
        known[metadata["uid"]] = {key: metadata[key] for key in kept if key in metadata}
    return kind, changed


def _differences(known: dict[str, Object], objects: list[Object]) -> list[tuple[str, Object]]:
    """Deletions come first, so that an object replaced under its name ends up present."""
    present = {each["metadata"]["uid"]: each for each in objects}
    changes = [("DELETED", {"metadata": metadata}) for uid, metadata in known.items() if uid not in present]
    for uid, each in present.items():
        if uid not in known:
            changes.append(("ADDED", each))
        elif known[uid].get("resourceVersion") != each["metadata"].get("resourceVersion"):
            changes.append(("MODIFIED", each))
    return changes
