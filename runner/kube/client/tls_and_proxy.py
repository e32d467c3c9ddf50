"""The way to the API server: TLS and the proxy."""

import base64
import ipaddress
import os
import re
import ssl
import tempfile
from pathlib import Path
from urllib.parse import urlsplit

from runner.kube.client.kubeconfig import Entry, KubeContext, without_password
from runner.kube.client.redaction import redact
from runner.model.errors import ClusterError

_NEW_KUBECONFIG = "Mend the kubeconfig, or get a new one for the cluster."


def read_material(entry: Entry, key: str) -> bytes | None:
    """A certificate or key, which a kubeconfig holds inline or names by its path."""
    try:
        if inline := entry.get(f"{key}-data"):
            return base64.b64decode(inline)
        return Path(entry[key]).read_bytes() if entry.get(key) else None
    except OSError as error:
        raise unreadable_file(entry, key, error.strerror) from None
    except (TypeError, ValueError):
        raise ClusterError(f"the kubeconfig's `{key}-data` is not base64", _NEW_KUBECONFIG) from None


def unreadable_file(entry: Entry, key: str, cause: str | None) -> ClusterError:
    """Where a secret's path belongs, people paste the secret itself, so that path is not shown."""
    path = "" if key in ("client-key", "tokenFile") else f" {redact(str(entry[key]))}"
    return ClusterError(f"cannot read the kubeconfig's `{key}` file{path}: {cause}", _NEW_KUBECONFIG)


def tls_context(
    cluster: Entry,
    certificate: bytes | None = None,
    key: bytes | None = None,
    authority_key: str = "certificate-authority",
) -> ssl.SSLContext:
    # Not create_default_context: from Python 3.13 its strict checks refuse older clusters' authorities.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    authority = read_material(cluster, authority_key)
    if cluster.get("insecure-skip-tls-verify") is True:
        if authority:
            raise ClusterError(
                "the kubeconfig sets both `insecure-skip-tls-verify` and a certificate authority",
                "Remove one of them.",
            )
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    elif authority:
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # As in kubectl, it need not be a root.
        try:
            context.load_verify_locations(cadata=authority.decode("ascii", "ignore"))
        except (ssl.SSLError, ValueError):
            raise ClusterError(
                f"the kubeconfig's `{authority_key}` is not a PEM certificate", _NEW_KUBECONFIG
            ) from None
    else:
        context.load_default_certs()
    if certificate:
        _load_client_certificate(context, certificate + b"\n" + (key or b""))
    return context


def _load_client_certificate(context: ssl.SSLContext, pem: bytes) -> None:
    with tempfile.NamedTemporaryFile() as file:  # OpenSSL takes a key only from a file.
        file.write(pem)
        file.flush()
        try:
            context.load_cert_chain(file.name, password="")
        except ssl.SSLError:
            raise ClusterError(
                "the client certificate and key are not a matching, unencrypted PEM pair", _NEW_KUBECONFIG
            ) from None


def proxy_for(kube_context: KubeContext) -> str | None:
    return proxy_to(kube_context.server, kube_context.cluster.get("proxy-url"))


def proxy_to(url: str, chosen: object = None) -> str | None:
    """The chosen proxy, or else the environment's."""
    shown = without_password(url)
    try:
        proxy = str(chosen or _proxy_from_environment(url) or "")
    except ValueError:
        raise ClusterError(f"`{shown}` is not an HTTP URL", "Mend the kubeconfig.") from None
    if not proxy:
        return None
    scheme = re.match(r"(\w+)://", proxy)
    if scheme and scheme[1] not in ("http", "https"):
        raise ClusterError(
            f"the proxy for {shown} is {scheme[0]}, and kplay supports only HTTP and HTTPS proxies",
            "Use an HTTP proxy, or forward the API server's port and set `tls-server-name`.",
        )
    return proxy if scheme else f"http://{proxy}"


def _proxy_from_environment(server: str) -> str | None:
    url = urlsplit(server)
    host = url.hostname or ""
    exempt = ["localhost", "127.0.0.0/8", "::1", *_variable("no_proxy").lower().split(",")]
    if any(_covers(entry.strip(), host, url.port or 443) for entry in exempt):
        return None
    return _variable(f"{url.scheme}_proxy")


def _variable(name: str) -> str:
    return os.environ.get(name.upper()) or os.environ.get(name, "")


def _covers(entry: str, host: str, port: int) -> bool:
    """Go's reading of NO_PROXY, which unlike Python's knows address ranges."""
    try:
        return ipaddress.ip_address(host) in ipaddress.ip_network(entry, strict=False)
    except ValueError:
        domain = entry.removesuffix(f":{port}").removeprefix("*")
        suffix = domain if domain.startswith(".") else f".{domain}"
        return entry == "*" or (bool(domain) and (host == domain or host.endswith(suffix)))
