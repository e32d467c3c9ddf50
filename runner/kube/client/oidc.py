"""The `oidc` auth provider: an ID token, which is refreshed as kubectl does it.

No error repeats the provider's own words, since some providers quote the token that they refuse.
"""

import asyncio
import base64
import json
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qsl, quote_plus

import aiohttp

from runner.kube.client.api_errors import network_cause
from runner.kube.client.kubeconfig import Entry, KubeContext, without_password
from runner.kube.client.tls_and_proxy import proxy_to, tls_context
from runner.kube.client.token_store import TokenStore
from runner.model.errors import ClusterError, KplayError

EXPIRY_MARGIN_SECONDS = 10
TIMEOUT = aiohttp.ClientTimeout(total=15)
_LOG_IN = "Log in to your identity provider again."
_CHECK_ISSUER = "Check `idp-issuer-url` in the kubeconfig, and that your network reaches it."
_CHECK_CLIENT = "Check `client-id` and `client-secret` in the kubeconfig."
_REMEDIES = {  # By the error codes of RFC 6749.
    **dict.fromkeys(("invalid_grant", "invalid_request", "invalid_scope", "access_denied"), _LOG_IN),
    **dict.fromkeys(("invalid_client", "unauthorized_client", "unsupported_grant_type"), _CHECK_CLIENT),
    **dict.fromkeys(("server_error", "temporarily_unavailable"), "Try again later."),
}


class OidcProvider:
    def __init__(self, kube_context: KubeContext, warn: Callable[[KplayError], None]) -> None:
        assert kube_context.user_file
        self._store = TokenStore(kube_context.user_file, kube_context.user_name)
        self._saved: Entry = kube_context.user["auth-provider"].get("config") or {}
        self._settings = self._saved
        self._warn = warn

    async def id_token(self) -> tuple[str, float]:
        """The token and its expiry.

        A thread does the work, so that neither a cancelled request nor a blocked event loop comes
        between spending a refresh token and saving its successor.
        """
        return await asyncio.to_thread(self._current)

    def _current(self) -> tuple[str, float]:
        if not self._is_usable():
            with self._store.turn():
                if not self._is_usable():
                    self._refresh()
        token = str(self._settings["id-token"])
        return token, _expiry(token)

    def _is_usable(self) -> bool:
        if (saved := self._store.read()) and saved != self._saved:  # Another program has logged in.
            self._settings = self._saved = saved
        token = self._settings.get("id-token")
        return bool(token) and _expiry(str(token)) > time.time() + EXPIRY_MARGIN_SECONDS

    def _refresh(self) -> None:
        settings = self._settings
        for key in ("refresh-token", "idp-issuer-url", "client-id"):
            if not settings.get(key):
                raise _failure(f"the kubeconfig has no `id-token` that is still valid, and no `{key}`")
        answer = asyncio.run(_ask_for_tokens(settings))
        tokens = {
            key: token
            for key in ("id-token", "refresh-token")
            if isinstance(token := answer.get(key.replace("-", "_")), str) and token
        }
        if tokens:
            self._keep(tokens)
        if "id-token" not in tokens:
            raise _failure("the provider sent no ID token", "Log in again, with the scope `openid`.")

    def _keep(self, tokens: dict[str, str]) -> None:
        self._settings = self._settings | tokens
        try:
            self._store.save(tokens)
        except OSError as error:
            message = f"cannot save the new OpenID Connect tokens in {self._store.file}: {error.strerror}"
            self._warn(KplayError(message, "This command goes on, but the next may need a new login."))
        else:
            self._saved = self._saved | tokens


def _expiry(token: str) -> float:
    """0 for a token that does not say."""
    with suppress(KeyError, TypeError, ValueError, OverflowError):
        _, claims, _ = token.split(".")
        return float(json.loads(base64.urlsafe_b64decode(claims + "=="))["exp"])
    return 0


async def _ask_for_tokens(settings: Entry) -> dict[str, Any]:
    issuer = str(settings["idp-issuer-url"]).rstrip("/")
    provider = f"the provider at {without_password(issuer)}"
    connector = aiohttp.TCPConnector(ssl=tls_context(settings, authority_key="idp-certificate-authority"))
    try:
        async with aiohttp.ClientSession(connector=connector, timeout=TIMEOUT) as session:
            endpoint = await _token_endpoint(session, issuer, provider)
            return await _redeem(session, endpoint, settings, provider)
    except aiohttp.ClientConnectorCertificateError as error:
        raise _failure(
            f"the certificate of {provider} is not trusted: {network_cause(error)}",
            "Name its authority with `idp-certificate-authority` in the kubeconfig.",
        ) from None
    except ValueError:
        raise _failure(f"{provider}, or its proxy, has no valid HTTP URL", _CHECK_ISSUER) from None
    except (aiohttp.ClientError, OSError) as error:
        raise _failure(f"cannot reach {provider}: {network_cause(error)}", _CHECK_ISSUER) from None


async def _token_endpoint(session: aiohttp.ClientSession, issuer: str, provider: str) -> str:
    url = f"{issuer}/.well-known/openid-configuration"
    async with session.get(url, proxy=proxy_to(url)) as response:
        endpoint = (await _fields(response)).get("token_endpoint")
    if response.status != 200 or not isinstance(endpoint, str):
        raise _failure(f"{provider} has no discovery document (HTTP {response.status})", _CHECK_ISSUER)
    steps = [*(str(each.url) for each in (*response.history, response)), endpoint]
    if len({step.lower().startswith("https:") for step in steps}) > 1 and steps[0].startswith("https:"):
        raise _failure(f"{provider} leads to an address without TLS", "Tell the provider's administrator.")
    return endpoint


async def _redeem(
    session: aiohttp.ClientSession, endpoint: str, settings: Entry, provider: str
) -> dict[str, Any]:
    """Providers differ on whether the client names itself in a header or in the form, so both are tried."""
    client, secret = str(settings["client-id"]), str(settings.get("client-secret") or "")
    grant = {"grant_type": "refresh_token", "refresh_token": str(settings["refresh-token"])}
    pair = base64.b64encode(f"{quote_plus(client)}:{quote_plus(secret)}".encode()).decode()
    in_header = ({"Authorization": f"Basic {pair}"}, grant)
    in_form = grant | {"client_id": client} | ({"client_secret": secret} if secret else {})
    codes = []
    for headers, form in (in_header, ({}, in_form)):
        async with session.post(
            endpoint, data=form, headers=headers, proxy=proxy_to(endpoint), allow_redirects=False
        ) as response:
            answer = await _fields(response)
        if response.status < 300 and not answer.get("error"):
            return answer
        codes.append(str(answer.get("error")))
    # The style that the provider does not take fails for the client, whatever else is wrong.
    code = next((known for known in sorted(_REMEDIES, key="invalid_grant".__ne__) if known in codes), None)
    raise _failure(
        f"{provider} refused the refresh token ({code or f'HTTP {response.status}'})",
        _REMEDIES.get(code or "", _LOG_IN),
    )


async def _fields(response: aiohttp.ClientResponse) -> dict[str, Any]:
    text = await response.text(errors="replace")
    try:
        parsed = json.loads(text)
    except ValueError:
        return dict(parse_qsl(text))
    return parsed if isinstance(parsed, dict) else {}


def _failure(cause: str, remedy: str = _LOG_IN) -> ClusterError:
    return ClusterError(f"cannot renew the OpenID Connect token: {cause}", remedy)
