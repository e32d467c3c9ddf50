"""Keeps a login fresh for as long as a run lasts."""

import asyncio
import ssl
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from urllib.parse import quote

from runner.kube.client.api_errors import NetworkError
from runner.kube.client.kubeconfig import Entry, KubeContext
from runner.kube.client.logins import Login, Logins
from runner.kube.client.tls_and_proxy import tls_context
from runner.model.errors import ClusterError, KplayError

RENEW_EARLY_SECONDS = 10
FAILURE_STANDS_SECONDS = 5


@dataclass(frozen=True, slots=True, eq=False)
class RequestAuth:
    """What a request presents."""

    login: Login
    headers: list[tuple[str, str]] = field(repr=False)
    tls: ssl.SSLContext
    renew_at: float


class Credentials:
    def __init__(self, kube_context: KubeContext, warn: Callable[[KplayError], None]) -> None:
        self._logins = Logins(kube_context, warn)
        self._kube_context = kube_context
        self._impersonation = _impersonation(kube_context.user)
        self._proof: RequestAuth | None = None
        self._failure: tuple[float, ClusterError] | None = None
        self._renewing = asyncio.Lock()

    async def current(self) -> RequestAuth:
        if self._proof and time.time() < self._proof.renew_at:
            return self._proof
        return await self.renew(self._proof)

    async def renew(self, stale: RequestAuth | None) -> RequestAuth:
        """Log in again, once for all the requests that hold the same stale proof."""
        async with self._renewing:
            if self._proof and self._proof is not stale:
                return self._proof
            if self._failure and time.monotonic() < self._failure[0]:
                raise self._failure[1]
            try:
                self._proof = self._present(await self._logins.log_in())
            except ClusterError as error:
                failure = NetworkError(error.message, error.remedy) if self._proof else error
                self._failure = (time.monotonic() + FAILURE_STANDS_SECONDS, failure)
                raise failure from None
            return self._proof

    def _present(self, login: Login) -> RequestAuth:
        headers = list(self._impersonation)
        if login.authorization and self._kube_context.server.startswith("https:"):  # Never in the clear.
            headers.append(("Authorization", login.authorization))
        if self._proof and self._proof.login.certificate == login.certificate:
            tls = self._proof.tls  # Open connections are pooled by it.
        else:
            tls = tls_context(self._kube_context.cluster, login.certificate, login.key)
        # A plugin may hand back its cached token until the very end. A 401 still renews at once.
        renew_at = max(login.expires - RENEW_EARLY_SECONDS, time.time() + RENEW_EARLY_SECONDS)
        return RequestAuth(login, headers, tls, renew_at)


def _impersonation(user: Entry) -> list[tuple[str, str]]:
    headers = [("Impersonate-Group", str(group)) for group in user.get("as-groups") or ()]
    if user.get("as-uid"):
        headers.append(("Impersonate-Uid", str(user["as-uid"])))
    for key, values in (user.get("as-user-extra") or {}).items():
        headers += [(f"Impersonate-Extra-{quote(key, safe='')}", str(value)) for value in values]
    if user.get("as"):
        return [("Impersonate-User", str(user["as"])), *headers]
    if headers:
        raise ClusterError("a group cannot be impersonated without a user", "Add --as USER.")
    return []
