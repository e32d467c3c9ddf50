"""The ways in which a kubeconfig's user gets credentials."""

import asyncio
import base64
import json
import os
import sys
import time
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from math import inf
from pathlib import Path

from runner.kube.kubeconfig import Access, Entry
from runner.kube.route import read_material
from runner.model.errors import ClusterError

REREAD_SECONDS = 60
PLUGIN_SECONDS = 300  # Long enough to log in through a browser.
_PLUGIN_EXTENSION = "client.authentication.k8s.io/exec"


@dataclass(frozen=True, slots=True)
class Login:
    authorization: str | None = field(default=None, repr=False)
    certificate: bytes | None = None
    key: bytes | None = field(default=None, repr=False)
    expires: float = inf


async def log_in(access: Access) -> Login:
    user = access.user
    certificate, key = read_material(user, "client-certificate"), read_material(user, "client-key")
    if user.get("tokenFile"):
        return Login(_bearer(_token_file(user)), certificate, key, time.time() + REREAD_SECONDS)
    if user.get("token"):
        return Login(_bearer(user["token"]), certificate, key)
    if user.get("username"):
        pair = base64.b64encode(f"{user['username']}:{user.get('password', '')}".encode()).decode()
        return Login(f"Basic {pair}", certificate, key)
    if user.get("auth-provider"):
        authorization = await asyncio.to_thread(_ask_provider, access)
        return Login(authorization, certificate, key, time.time() + REREAD_SECONDS)
    if user.get("exec") and not certificate:
        return await _ask_plugin(user["exec"], access.cluster)
    return Login(None, certificate, key)


def _bearer(token: object) -> str:
    return f"Bearer {str(token).strip()}"


def _token_file(user: Entry) -> str:
    try:
        return Path(user["tokenFile"]).read_text()
    except (OSError, ValueError) as error:
        raise ClusterError(f"cannot read the token file: {error}", "Check the user's `tokenFile`.") from None


def _ask_provider(access: Access) -> str:
    """OpenID Connect, left to the Kubernetes client: it renews the token and saves it as kubectl does."""
    if (name := access.user["auth-provider"].get("name")) != "oidc":
        raise ClusterError(
            f"the kubeconfig uses the auth provider `{name}`, which kubectl and kplay no longer have",
            "Get a new kubeconfig that uses your cloud's credential plugin.",
        )
    from kubernetes import client, config

    loaded = client.Configuration()
    files = os.pathsep.join(map(str, access.files))
    remedy = "Log in to your identity provider again."
    try:
        config.load_kube_config(files, access.context, loaded)
    except Exception as error:  # Its own errors, and those of three libraries under it.
        raise ClusterError(f"cannot renew the OpenID Connect token: {error}", remedy) from None
    if not loaded.api_key:
        raise ClusterError("the kubeconfig has no usable OpenID Connect token", remedy)
    return str(next(iter(loaded.api_key.values())))


async def _ask_plugin(plugin: Entry, cluster: Entry) -> Login:
    output = await _run_plugin(plugin, cluster)
    try:
        status = json.loads(output)["status"]
        expiry = status.get("expirationTimestamp")
        expires = datetime.fromisoformat(expiry).timestamp() if expiry else inf
        authorization = _bearer(status["token"]) if status.get("token") else None
        if authorization and not status.get("clientCertificateData"):
            return Login(authorization, expires=expires)
        certificate, key = status["clientCertificateData"].encode(), status["clientKeyData"].encode()
        return Login(authorization, certificate, key, expires)
    except (AttributeError, KeyError, TypeError, ValueError):
        raise ClusterError(
            f"the credential plugin `{plugin['command']}` did not print an ExecCredential with a token "
            "or a certificate",
            "Check that `kubectl get nodes` works.",
        ) from None


async def _run_plugin(plugin: Entry, cluster: Entry) -> bytes:
    command, mode = plugin.get("command", ""), plugin.get("interactiveMode")
    name = f"the credential plugin `{command}`"
    interactive = mode != "Never" and os.isatty(0)
    if mode == "Always" and not interactive:
        raise ClusterError(f"{name} needs a terminal", "Run kplay from one, or use another kubeconfig.")
    try:
        process = await asyncio.create_subprocess_exec(
            command,
            *map(str, plugin.get("args") or ()),
            env=os.environ | _plugin_environment(plugin, cluster, interactive),
            stdin=None if interactive else asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=None if sys.stderr.isatty() else asyncio.subprocess.PIPE,  # It may prompt there.
        )
    except OSError as error:
        remedy = plugin.get("installHint") or "Install it, or put it on PATH."
        raise ClusterError(f"cannot run {name}: {error.strerror}", remedy) from None
    remedy = "Log in again, and check that `kubectl get nodes` works."
    try:
        output, complaint = await asyncio.wait_for(process.communicate(), PLUGIN_SECONDS)
    except TimeoutError:
        raise ClusterError(f"{name} did not finish in {PLUGIN_SECONDS} s", remedy) from None
    finally:
        with suppress(ProcessLookupError):
            process.kill()
    if process.returncode:
        said = (complaint or b"").decode(errors="replace").strip()[-1000:]
        raise ClusterError(f"{name} failed: {said or f'exit code {process.returncode}'}", remedy)
    return output


def _plugin_environment(plugin: Entry, cluster: Entry, interactive: bool) -> dict[str, str]:
    spec: Entry = {"interactive": interactive}
    if plugin.get("provideClusterInfo"):
        shared = ("server", "tls-server-name", "insecure-skip-tls-verify", "proxy-url")
        spec["cluster"] = {key: cluster[key] for key in shared if key in cluster}
        if authority := read_material(cluster, "certificate-authority"):
            spec["cluster"]["certificate-authority-data"] = base64.b64encode(authority).decode()
        for extension in cluster.get("extensions") or ():
            if extension.get("name") == _PLUGIN_EXTENSION:
                spec["cluster"]["config"] = extension.get("extension")
    request = {"apiVersion": plugin.get("apiVersion"), "kind": "ExecCredential", "spec": spec}
    variables = {each["name"]: str(each.get("value", "")) for each in plugin.get("env") or ()}
    return variables | {"KUBERNETES_EXEC_INFO": json.dumps(request, default=str)}
