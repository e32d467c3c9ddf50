"""The way to the API server: TLS and the proxy."""

import base64
import ipaddress
import os
import ssl
import tempfile
from pathlib import Path
from urllib.parse import urlsplit

from runner.kube.kubeconfig import Access, Entry
from runner.model.errors import ClusterError

_NEW_KUBECONFIG = "Mend the kubeconfig, or get a new one for the cluster."


def read_material(entry: Entry, key: str) -> bytes | None:
    """A certificate or key, which a kubeconfig holds inline or names by its path."""
    try:
        if inline := entry.get(f"{key}-data"):
            return base64.b64decode(inline)
        return Path(entry[key]).read_bytes() if entry.get(key) else None
    except (OSError, TypeError, ValueError) as error:
        raise ClusterError(f"cannot read the kubeconfig's `{key}`: {error}", _NEW_KUBECONFIG) from None


def tls_context(cluster: Entry, certificate: bytes | None, key: bytes | None) -> ssl.SSLContext:
    # Not create_default_context: from Python 3.13 its strict checks refuse older clusters' authorities.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    authority = read_material(cluster, "certificate-authority")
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
                "the kubeconfig's certificate authority is not a PEM certificate", _NEW_KUBECONFIG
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


def proxy_for(access: Access) -> str | None:
    proxy = access.cluster.get("proxy-url") or _proxy_from_environment(access.server)
    if not proxy:
        return None
    scheme, separator, _ = proxy.partition("://")
    if separator and scheme not in ("http", "https"):
        raise ClusterError(
            f"the proxy for {access.server} is {scheme}://, and kplay supports only HTTP and HTTPS proxies",
            "Use an HTTP proxy, or forward the API server's port and set `tls-server-name`.",
        )
    return proxy if separator else f"http://{proxy}"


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
