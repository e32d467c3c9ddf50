"""The parameters of a request, and all else about one that needs no HTTP client."""

import os
import re
from typing import Any

from runner.agent.spec import HostPath, Parameters, param

LARGEST_DOWNLOAD = 16 * 1024 * 1024  # Of those that are kept in memory.
# The second form is a password with a bare /, ? or #, which shows by not being a port.
_CREDENTIALS = re.compile(r"^([^/]*://(?:[^:/?#\[]*:)?)(?:[^/?#]*|(?<=:)(?!\d+[/?#])[^@]*)@")


class HttpOptions(Parameters):
    refused = {"use_gssapi": "the agent has no Kerberos library"}

    url_username: str | None = param("The user for basic or digest authentication.", None)
    url_password: str | None = param("That user's password.", None)
    force_basic_auth: bool = param("Send the password at once, without waiting for a 401.", False)
    use_netrc: bool = param("Take a missing user and password from ~/.netrc.", True)
    use_proxy: bool = param("Honour `http_proxy`, `https_proxy` and `no_proxy`.", True)
    validate_certs: bool = param("Check the server's certificate.", True)
    client_cert: HostPath | None = param("A PEM certificate to present, which may include its key.", None)
    client_key: HostPath | None = param("The key of `client_cert`.", None)
    ciphers: list[str] | None = param("The TLS ciphers to offer, in OpenSSL's notation.", None)
    headers: dict[str, Any] = param("More request headers.", {})
    unredirected_headers: list[str] = param("Headers to leave out after a redirect.", [])
    http_agent: str = param("The User-Agent header.", "ansible-httpget")
    decompress: bool = param("Unpack a body whose Content-Encoding is gzip.", True)
    timeout: int = param("Seconds to wait for a silent server.", 30)


def freshness_headers(path: str, force: bool) -> dict[str, str]:
    """Ask for a fresh copy, or else for none unless it is newer than the file at `path`."""
    if force:
        return {"Cache-Control": "no-cache"}
    if not os.path.isfile(path):
        return {}
    from email.utils import formatdate

    return {"If-Modified-Since": formatdate(os.path.getmtime(path), usegmt=True)}


def without_password(url: str) -> str:
    """A user with no password is a token."""
    return _CREDENTIALS.sub(r"\1********@", url, count=1)
