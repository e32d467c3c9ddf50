"""urllib, set up for the host. It is slow to import, so import this where a request is made."""

import base64
import gzip
import http.client
import netrc
import os
import socket
import ssl
import urllib.error
import urllib.parse
import urllib.request
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from http.cookiejar import CookieJar
from typing import Any

from runner.agent.host.certificates import host_ca_bundle
from runner.agent.host.files.content import CHUNK
from runner.agent.host.http.options import LARGEST_DOWNLOAD, HttpOptions, without_password
from runner.agent.result import Failure

_TROUBLE = (OSError, EOFError, ValueError, zlib.error, http.client.HTTPException)


class Response:
    def __init__(self, raw: Any, decompress: bool, cookies: CookieJar, asked: str) -> None:
        self._raw = raw
        self.redirected: bool = raw.url != asked
        self.url: str = raw.url
        self.status: int = raw.status or 200  # `file:` and `ftp:` have none.
        self.headers: http.client.HTTPMessage = raw.headers
        self.cookies = {cookie.name: cookie.value for cookie in cookies}
        self._unpack = decompress and self.headers.get("Content-Encoding", "").lower() == "gzip"
        failed = isinstance(raw, urllib.error.HTTPError)
        self.message = str(raw) if failed else f"OK ({self.headers.get('Content-Length', 'unknown')} bytes)"

    @property
    def file_name(self) -> str:
        """The server's name for the body, which cannot lead out of a folder."""
        names = (os.path.basename(self.headers.get_filename("")), name_in(self.url))
        return next((name for name in names if name.strip(".") and "\0" not in name), "index.html")

    def require_ok(self) -> None:
        if self.status != 200:
            message = f"cannot download {without_password(self.url)}: {self.message}"
            raise Failure(message, status_code=self.status, response=self.message)

    def chunks(self) -> Iterator[bytes]:
        body = gzip.GzipFile(fileobj=self._raw) if self._unpack else self._raw
        with _explained(self.url):
            while chunk := body.read(CHUNK):
                yield chunk
            if unread := getattr(self._raw, "length", None):
                raise EOFError(f"the connection closed {unread} bytes before the end")

    def read(self) -> bytes:
        body = bytearray()
        for chunk in self.chunks():
            body += chunk
            if len(body) > LARGEST_DOWNLOAD:
                raise Failure(
                    f"{without_password(self.url)} is over the limit of {LARGEST_DOWNLOAD >> 20} MiB",
                    "Save it to a file with `get_url`.",
                )
        return bytes(body)


def name_in(url: str) -> str:
    return os.path.basename(urllib.parse.urlsplit(url).path)


@contextmanager
def request(
    url: str,
    options: HttpOptions,
    *,
    method: str = "GET",
    body: Iterable[bytes] | bytes | None = None,
    headers: Mapping[str, str] | None = None,
    follow_redirects: str = "all",
    ca_path: str | None = None,
    unix_socket: str | None = None,
) -> Iterator[Response]:
    """Any answer is a Response, whatever its status. With no answer, it raises Failure with status -1.

    The task's own headers win over `headers`.
    """
    cookies = CookieJar()
    with _explained(url):
        address, credentials = _credentials(url, options)
        outgoing = urllib.request.Request(address, body, method=method)
        handlers: list[urllib.request.BaseHandler] = [
            urllib.request.ProxyHandler(None if options.use_proxy and not unix_socket else {}),
            urllib.request.HTTPCookieProcessor(cookies),
            _Redirects(follow_redirects),
            _Https(options, ca_path),
            *([_UnixSocket(unix_socket)] if unix_socket else []),
            *_authenticate(outgoing, credentials, options),
        ]
        private = {name.lower() for name in options.unredirected_headers}
        for name, value in {"User-Agent": options.http_agent, **(headers or {}), **options.headers}.items():
            if "\n" in str(value) or "\r" in str(value):  # urllib's own error would show the value.
                raise ValueError(f"the header `{name}` has a line break; `| trim` removes a final one")
            add = outgoing.add_unredirected_header if name.lower() in private else outgoing.add_header
            add(name, str(value))
        try:
            raw = urllib.request.build_opener(*handlers).open(outgoing, timeout=options.timeout)
        except urllib.error.HTTPError as error:
            raw = error
    with closing(raw):
        yield Response(raw, options.decompress, cookies, outgoing.full_url)


@contextmanager
def _explained(url: str) -> Iterator[None]:
    try:
        yield
    except _TROUBLE as error:
        remedy = None
        if isinstance(getattr(error, "reason", None), ssl.SSLCertVerificationError):
            remedy = "Add the server's certificate authority to those that the node trusts."
        raise Failure(f"Request failed: {error}", remedy, status=-1, url=without_password(url)) from None


def _credentials(url: str, options: HttpOptions) -> tuple[str, tuple[str, str] | None]:
    """The URL without a user and password, and the pair to use."""
    parts = urllib.parse.urlsplit(url)
    if parts.scheme not in ("http", "https", "ftp", "file"):
        raise ValueError("the URL must start with http://, https://, ftp:// or file://")
    if "@" not in parts.netloc and without_password(url) != url:
        raise ValueError("the URL's password has a /, ? or #, which must be written as %2F, %3F or %23")
    found = None
    if parts.username is not None and parts.scheme != "ftp":
        found = urllib.parse.unquote(parts.username), urllib.parse.unquote(parts.password or "")
        url = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
    return url, (options.url_username, options.url_password or "") if options.url_username else found


def _authenticate(
    outgoing: urllib.request.Request, credentials: tuple[str, str] | None, options: HttpOptions
) -> list[urllib.request.BaseHandler]:
    if credentials and not options.force_basic_auth:
        passwords = urllib.request.HTTPPasswordMgrWithDefaultRealm()
        passwords.add_password(None, outgoing.host, *credentials)
        return [
            urllib.request.HTTPBasicAuthHandler(passwords),
            urllib.request.HTTPDigestAuthHandler(passwords),
        ]
    if not credentials and options.use_netrc and "authorization" not in map(str.lower, options.headers):
        credentials = _from_netrc(urllib.parse.urlsplit(outgoing.full_url).hostname or "")
    if credentials:
        outgoing.add_header(
            "Authorization", f"Basic {base64.b64encode(':'.join(credentials).encode()).decode()}"
        )
    return []


def _from_netrc(host: str) -> tuple[str, str] | None:
    try:
        entry = netrc.netrc(os.environ.get("NETRC")).authenticators(host)
    except (OSError, netrc.NetrcParseError):
        return None
    return (entry[0], entry[2]) if entry else None


class _Redirects(urllib.request.HTTPRedirectHandler):
    def __init__(self, policy: str) -> None:
        self.policy = policy

    def redirect_request(
        self, req: urllib.request.Request, fp: Any, code: int, msg: str, headers: Any, newurl: str
    ) -> urllib.request.Request | None:
        method = req.get_method()
        if self.policy == "urllib2":
            onward = super().redirect_request(req, fp, code, msg, headers, newurl)
        elif self.policy == "none" or (self.policy == "safe" and method not in ("GET", "HEAD")):
            return None
        elif code in (307, 308):
            onward = urllib.request.Request(newurl, req.data, dict(req.headers), method=method)
        else:
            kept = {name: value for name, value in req.headers.items() if not name.startswith("Content-")}
            stays = method == "HEAD" or (code == 301 and method != "POST")
            onward = urllib.request.Request(newurl, None, kept, method=method if stays else "GET")
        if onward and (onward.host != req.host or (req.type, onward.type) == ("https", "http")):
            onward.remove_header("Authorization")
        return onward


class _Https(urllib.request.HTTPSHandler):
    """Loads the certificate authorities only if a request needs them, which takes 20 ms."""

    def __init__(self, options: HttpOptions, ca_path: str | None) -> None:
        urllib.request.AbstractHTTPHandler.__init__(self)
        self.options, self.ca_path = options, ca_path

    def https_open(self, req: urllib.request.Request) -> http.client.HTTPResponse:
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        if not self.options.validate_certs:
            tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
        elif self.ca_path:
            os.stat(self.ca_path)  # ssl's own error does not name a missing file.
            tls.load_verify_locations(**{"capath" if os.path.isdir(self.ca_path) else "cafile": self.ca_path})
        else:
            bundle = os.environ.get("SSL_CERT_FILE") or host_ca_bundle()
            tls.load_verify_locations(bundle, os.environ.get("SSL_CERT_DIR") or "/etc/ssl/certs")
        if self.options.client_cert:
            os.stat(self.options.client_cert)
            os.stat(self.options.client_key or self.options.client_cert)
            tls.load_cert_chain(self.options.client_cert, self.options.client_key, password="")
        if self.options.ciphers:
            tls.set_ciphers(":".join(self.options.ciphers))
        return self.do_open(http.client.HTTPSConnection, req, context=tls)


class _UnixSocket(urllib.request.HTTPHandler):
    def __init__(self, path: str) -> None:
        super().__init__()
        self.path = path

    def http_open(self, req: urllib.request.Request) -> http.client.HTTPResponse:
        def connect(host: str, **settings: Any) -> http.client.HTTPConnection:
            connection = http.client.HTTPConnection(host, **settings)
            connection.sock = socket.socket(socket.AF_UNIX)
            connection.sock.settimeout(connection.timeout)
            connection.sock.connect(self.path)
            return connection

        return self.do_open(connect, req)
