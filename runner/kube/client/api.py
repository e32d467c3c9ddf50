"""HTTP and WebSocket requests to the API server, with credentials and bounded retries."""

import asyncio
import json
import random
import time
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import aclosing, asynccontextmanager, suppress
from email.utils import parsedate_to_datetime
from math import inf
from typing import Any, TypeVar

import aiohttp

from runner.kube.client.answers import WrongAnswer, parse_answer
from runner.kube.client.api_errors import ApiError, NetworkError, network_failure
from runner.kube.client.credentials import Credentials, RequestAuth
from runner.kube.client.kubeconfig import KubeContext
from runner.kube.client.tls_and_proxy import proxy_for
from runner.model.errors import ClusterError, KplayError

T = TypeVar("T")
Params = Mapping[str, str | int | Sequence[str]]

REQUESTS_AT_ONCE = 32
BRIEF_SECONDS = 3.0  # For retrying a server that has never answered, or that says it has a fault.
OUTAGE_SECONDS = 60.0  # For retrying one that is restarting or throttling.
GIVEN_UP_SECONDS = 2.0  # Once one request has waited an outage out in vain, those queued behind it fail too.
WARM_UP_SECONDS = 10.0  # A server that has just restarted refuses until it has loaded its RBAC rules.
FIRST_TIMEOUT = aiohttp.ClientTimeout(connect=6, sock_read=8)
TIMEOUT = aiohttp.ClientTimeout(connect=20, sock_read=65)  # The server's own limit is 60 s.
_NETWORK_ERRORS = (aiohttp.ClientError, OSError)


class Api:
    def __init__(self, kube_context: KubeContext, warn: Callable[[KplayError], None]) -> None:
        self.kube_context = kube_context
        self._credentials = Credentials(kube_context, warn)
        self._proxy = proxy_for(kube_context)
        self._window = asyncio.Semaphore(REQUESTS_AT_ONCE)
        self._date: tuple[str, float] | None = None  # The last answer's Date, and when it came.
        self._last_outage = -inf
        self._given_up: tuple[float, NetworkError] | None = None
        self._connecting: list[asyncio.Task[None]] = []
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            headers={"User-Agent": "kplay", "Accept": "application/json, */*"},
            timeout=TIMEOUT,
            raise_for_status=self._inspect,
        )

    async def close(self) -> None:
        for task in self._connecting:
            task.cancel()
        await asyncio.gather(*self._connecting, return_exceptions=True)
        await self._session.close()

    def connect_ahead(self, count: int) -> None:
        """Have so many connections ready. A request that opens its own takes three round trips, not one."""
        self._connecting = [task for task in self._connecting if not task.done()]
        self._connecting += [asyncio.create_task(self._connect()) for _ in range(count)]

    async def _connect(self) -> None:
        """Whatever is wrong, a real request reports it."""
        url = f"{self.kube_context.server}/version"
        with suppress(KplayError, ValueError, *_NETWORK_ERRORS):
            options = self._options(await self._credentials.current())
            async with self._session.get(url, raise_for_status=False, **options) as response:
                await response.read()

    def server_time(self) -> float:
        """Now by the API server's clock, which all of a cluster's users share, to within a second."""
        if self._date:
            with suppress(ValueError):
                return parsedate_to_datetime(self._date[0]).timestamp() + time.monotonic() - self._date[1]
        return time.time()

    async def request(self, method: str, path: str, body: Any = None, params: Params | None = None) -> Any:
        data = None if body is None else json.dumps(body).encode()

        async def attempt(proof: RequestAuth) -> Any:
            options = self._options(proof)
            options["headers"] = [*proof.headers, ("Content-Type", _content_type(method, body))]
            timeout = TIMEOUT if self._date else FIRST_TIMEOUT
            async with (
                self._window,
                self._session.request(
                    method,
                    self.kube_context.server + path,
                    params=params,
                    data=data,
                    timeout=timeout,
                    **options,
                ) as response,
            ):
                return parse_answer(self.kube_context.server, await response.read())

        # An object that the server names would be made twice if only the answer was lost.
        repeatable = not (method == "POST" and "generateName" in (body or {}).get("metadata", {}))
        return await self._retrying(attempt, repeatable)

    @asynccontextmanager
    async def follow(self, path: str, params: Params, silence: float) -> AsyncIterator[AsyncIterator[Any]]:
        """One try at a streamed answer. Its lines come until it ends or is silent for so many seconds."""
        timeout = aiohttp.ClientTimeout(connect=TIMEOUT.connect, sock_read=silence)
        url = self.kube_context.server + path
        response = await self._authenticated(
            lambda proof: self._session.get(url, params=params, timeout=timeout, **self._options(proof))
        )
        try:
            async with aclosing(self._lines(response)) as lines:
                yield lines
        finally:
            response.close()

    async def _lines(self, response: aiohttp.ClientResponse) -> AsyncGenerator[Any]:
        unfinished = b""
        try:
            async for chunk in response.content.iter_any():
                *lines, unfinished = (unfinished + chunk).split(b"\n")
                for line in filter(bytes.strip, lines):
                    yield parse_answer(self.kube_context.server, line)
                if unfinished.lstrip()[:1] not in (b"", b"{"):  # No need to wait for the rest of it.
                    break
        except _NETWORK_ERRORS as error:
            raise self._failure(error) from None
        if unfinished.strip():
            yield parse_answer(self.kube_context.server, unfinished)

    async def socket(
        self, path: str, params: Params, protocols: Sequence[str]
    ) -> aiohttp.ClientWebSocketResponse:
        """One try at a WebSocket."""
        url, timeout = self.kube_context.server + path, aiohttp.ClientWSTimeout(ws_close=1)
        socket: aiohttp.ClientWebSocketResponse = await self._authenticated(
            lambda proof: self._session.ws_connect(
                url, params=params, protocols=protocols, timeout=timeout, **self._options(proof)
            )
        )
        return socket

    def patience(self, error: ClusterError) -> float:
        """For how many seconds it is worth trying again after this error."""
        if isinstance(error, NetworkError) or error.status in (502, 503, 504):
            return OUTAGE_SECONDS if self._date else BRIEF_SECONDS
        if not isinstance(error, ApiError) or "DisruptionBudget" in error.causes:
            return 0
        if error.status == 429:
            return OUTAGE_SECONDS
        if error.status in (401, 403, 500) and time.monotonic() < self._last_outage + WARM_UP_SECONDS:
            return OUTAGE_SECONDS
        return BRIEF_SECONDS if error.status == 500 else 0

    async def _retrying(self, attempt: Callable[[RequestAuth], Awaitable[T]], repeatable: bool = True) -> T:
        started, pause = time.monotonic(), 0.1
        if self._given_up and started < self._given_up[0] + GIVEN_UP_SECONDS:
            raise self._given_up[1]
        while True:
            try:
                return await self._authenticated(attempt)
            except ClusterError as error:
                wait = max(pause, error.retry_after if isinstance(error, ApiError) else 0)
                out_of_time = time.monotonic() + wait > started + self.patience(error)
                if out_of_time and isinstance(error, NetworkError):
                    self._given_up = (time.monotonic(), error)
                if out_of_time or not (repeatable or error.status == 429):
                    raise
            await asyncio.sleep(wait * random.uniform(1, 1.25))
            pause = min(pause * 2, 2)

    async def _authenticated(self, attempt: Callable[[RequestAuth], Awaitable[T]]) -> T:
        proof = await self._credentials.current()
        try:
            try:
                return await attempt(proof)
            except ApiError as refusal:
                if refusal.status != 401:
                    raise
            return await attempt(await self._credentials.renew(proof))
        except (*_NETWORK_ERRORS, UnicodeEncodeError) as error:  # The last for a proxy's password.
            raise self._failure(error) from None

    def _options(self, proof: RequestAuth) -> dict[str, Any]:
        name = self.kube_context.cluster.get("tls-server-name") or None
        return {"headers": proof.headers, "ssl": proof.tls, "proxy": self._proxy, "server_hostname": name}

    async def _inspect(self, response: aiohttp.ClientResponse) -> None:
        """aiohttp's hook for every answer, and the only place where a refused WebSocket's body shows."""
        if response.status == 404 and response.content_type == "text/html":  # Not "no such object".
            raise WrongAnswer(self.kube_context.server, "it sent an HTML page with the status 404")
        if response.status >= 300:
            body, retry_after = await response.read(), response.headers.get("Retry-After", "")
            presented = response.request_info.headers.get("Authorization", "").split()[1:]
            raise ApiError(self.kube_context, response.status, body, retry_after, presented)
        self._date = (response.headers.get("Date", ""), time.monotonic())

    def _failure(self, error: Exception) -> ClusterError:
        if self._date:
            self._last_outage = time.monotonic()
        return network_failure(self.kube_context, bool(self._proxy), error)


def _content_type(method: str, body: Any) -> str:
    if method != "PATCH":
        return "application/json"
    return "application/json-patch+json" if isinstance(body, list) else "application/merge-patch+json"
