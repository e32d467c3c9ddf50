"""A web server on loopback, for the modules that make requests."""

import gzip
import hashlib
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

BODY = b"payload\n"
LOGIN = "Basic dXNlcjpzZXNhbWU="  # user:sesame
SHA256 = hashlib.sha256(BODY).hexdigest()
PAGES = {
    "/file": (200, {}, BODY),
    "/sums": (200, {}, f"{'0' * 64}  other\n{SHA256} *./file\n".encode()),
    "/named": (200, {"Content-Disposition": 'attachment; filename="../given"'}, BODY),
    "/packed": (200, {"Content-Encoding": "gzip"}, gzip.compress(BODY)),
    "/cut": (200, {"Content-Length": "100"}, BODY),
    "/moved": (302, {"Location": "/file"}, b""),
    "/boasting": (200, {"Failed": "yes", "Changed": "yes", "Set-Cookie": "a=b"}, b""),
}


class Handler(BaseHTTPRequestHandler):
    def answer(self):
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        status, headers, body = self.server.pages.get(self.path, (404, {}, b"none"))
        if self.path.endswith("/echo"):
            seen = {"method": self.command, "body": sent, "type": self.headers["Content-Type"]}
            seen |= {"authorization": self.headers["Authorization"], "path": self.path}
            status, headers, body = 200, {"Content-Type": "application/json"}, json.dumps(seen).encode()
        elif self.path == "/private":
            admitted = self.headers["Authorization"] == LOGIN
            status, headers, body = (
                (200, {}, BODY) if admitted else (401, {"WWW-Authenticate": 'Basic realm="r"'}, b"")
            )
        elif self.path == "/file" and self.headers["If-Modified-Since"]:
            status, body = 304, b""
        self.send_response_only(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body)

    do_GET = do_HEAD = do_POST = do_PUT = answer

    def log_message(self, *_):
        pass


@contextmanager
def serving(pages=(), tls=None):
    """Yields the server's URL."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.pages = PAGES | dict(pages)
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        thread = threading.Thread(target=server.serve_forever, args=(0.02,))
        thread.start()
        try:
            yield f"http{'s' if tls else ''}://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
            thread.join()
