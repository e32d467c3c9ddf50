import socket
import ssl
import subprocess
from dataclasses import replace

import pytest

from runner.agent.context import Context
from runner.agent.dispatch import run_module
from runner.agent.host.http.downloads import download
from runner.agent.host.http.options import without_password
from runner.agent.result import Failure
from runner.model.events import Status
from tests.modules.harness import Case, cases
from tests.support.archives import tar
from tests.support.web import BODY, LOGIN, SHA256, serving

F = "{dir}/f"
SAVED = {"then": "cat f", "prints": BODY.decode()}
KEPT = {"given": "echo old > f", "then": "ls -A; cat f", "prints": "f\nold\n"}


def get(page, args=(), **case):
    return Case("get_url", {"url": "{{ web }}" + page, "dest": F, **dict(args)}, **case)


def ask(page, args=(), changed=False, **case):
    args = {"url": "{{ web }}" + page, **dict(args)}
    return Case("uri", args, changed=changed, predicts=Status.SKIPPED, **case)


CASES = {
    "downloads": get("/moved", {"mode": "0600"}, returns={"status_code": 200, "mode": "0600"}, **SAVED),
    "keeps a file that is new enough": get("/file", changed=False, returns={"status_code": 304}, **KEPT),
    "replaces it by force": get("/file", {"force": True}, given="echo old > f", diff="+payload", **SAVED),
    "goes by a listed checksum": get(
        "/file", {"checksum": "sha256:{{ web }}/sums"}, given="echo old > f", **SAVED
    ),
    "asks nothing if the checksum holds": get(
        "/absent", {"checksum": f"sha256:{SHA256.upper()}"}, given="echo payload > f", changed=False
    ),
    "keeps the old file on a wrong checksum": get(
        "/file", {"checksum": "sha1:00"}, fails="sha1 checksum is [0-9a-f]{40}, not 00", **KEPT
    ),
    "refuses a checksum of no fixed length": get(
        "/file", {"checksum": "shake_128:00"}, fails="no checksum algorithm", **KEPT
    ),
    "keeps the old file on a cut download": get("/cut", fails="before the end", **KEPT),
    "fails on a 404": get("/absent", fails="404", returns={"status_code": 404}, **KEPT),
    "keeps the server's name in the folder": get("/named", {"dest": "{dir}"}, then="ls", prints="given\n"),
    "decompresses": get("/packed", **SAVED),
    "answers a challenge": get("/private", {"username": "user", "password": "sesame"}, **SAVED),
    "unpacks from a URL": Case(
        "unarchive", {"src": "{{ web }}/a.tgz", "dest": "{dir}", "remote_src": True}, **SAVED
    ),
    "posts JSON": ask(
        "/echo",
        {"method": "post", "body": {"a": 1}, "body_format": "json"},
        returns={"json": {"method": "POST", "body": '{"a": 1}', "type": "application/json"}},
    ),
    "posts a form": ask(
        "/echo",
        {"method": "POST", "body": {"a": [1, 2], "b": "x y"}, "body_format": "form-urlencoded"},
        returns={"json": {"body": "a=1&a=2&b=x+y"}},
    ),
    "sends a file": ask(
        "/echo", {"method": "PUT", "src": "s"}, files={"files/s": "text"}, returns={"json": {"body": "text"}}
    ),
    "returns content": ask(
        "/moved", {"return_content": True}, returns={"content": "payload\n", "redirected": True}
    ),
    "does not follow a POST": ask(
        "/moved", {"method": "POST", "status_code": 302}, returns={"redirected": False}
    ),
    "checks the status": ask("/absent", fails=r"was 404 and not \[200\]"),
    "lets no header set the outcome": ask("/boasting", returns={"cookies": {"a": "b"}}),
    "saves the body": ask("/packed", {"dest": F}, changed=True, **SAVED),
    "sends nothing past its guard": Case(
        "uri", {"url": "{{ web }}/absent", "creates": "{dir}"}, changed=False
    ),
}


@pytest.fixture(scope="module")
def web():
    with serving({"/a.tgz": (200, {}, tar(("f", BODY)))}) as url:
        yield url


@cases(CASES)
def test_request(case, local, web):
    replace(case, keywords={"vars": {"web": web}, "environment": {"no_proxy": "127.0.0.1"}}).run(local)


def uri(url, **args):
    return run_module("uri", {"url": url, "use_proxy": False, **args}, Context())


def test_a_password_does_not_follow_a_redirect_to_another_server(web):
    login = {"user": "user", "password": "sesame", "force_basic_auth": True}
    assert uri(f"{web}/echo", **login).values["json"]["authorization"] == LOGIN
    with serving({"/away": (302, {"Location": f"{web}/echo"}, b"")}) as other:
        assert uri(f"{other}/away", **login).values["json"]["authorization"] is None


def test_a_password_in_the_url_is_used_and_not_shown(web):
    result = uri(web.replace("//", "//user:sesame@") + "/private")
    assert result.values["status"] == 200
    assert "sesame" not in str(result.values)


def test_a_password_in_the_url_needs_no_user(web):
    result = uri(web.replace("//", "//:sesame@") + "/echo", force_basic_auth=True)
    assert result.values["json"]["authorization"] == "Basic OnNlc2FtZQ=="


@pytest.mark.parametrize("password", ["open/sesame", "open#sesame", "open?sesame"])
def test_a_password_that_breaks_the_url_is_not_shown(web, password):
    result = uri(web.replace("//", f"//localhost:{password}@"))
    assert "%2F" in result.values["msg"]
    assert "open" not in str(result.values)
    assert "sesame" not in str(result.values)


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("https://ann:a:b@c@host:8443/x@y", "https://ann:********@host:8443/x@y"),
        ("https://ann@example.com:secret@host", "https://ann@example.com:********@host"),
        ("https://token@host/x", "https://********@host/x"),
        ("https://ann:secret@[::1]/x", "https://ann:********@[::1]/x"),
        ("https://host:8443?to=ann@example.com", None),
        ("https://host:8443/@scope/name", None),
        ("https://[::1]:8443/@scope/name", None),
        ("/opt/a:b@c.tgz", None),
    ],
)
def test_only_the_secret_is_taken_out_of_a_url(url, shown):
    assert without_password(url) == (shown or url)


def test_a_header_with_a_line_break_is_named_and_not_shown(web):
    result = uri(f"{web}/echo", headers={"Authorization": "Bearer sesame\n"})
    assert "`Authorization` has a line break" in result.values["msg"]
    assert "sesame" not in str(result.values)


def test_a_malformed_location_is_returned_as_it_came():
    with serving({"/new": (201, {"Location": "http://[x"}, b"")}) as url:
        assert uri(f"{url}/new", status_code=201).values["location"] == "http://[x"


@pytest.mark.parametrize("parameter", ["ca_path", "client_cert"])
def test_a_missing_certificate_is_named(web, parameter):
    assert "/absent.pem" in uri(web.replace("http", "https"), **{parameter: "/absent.pem"}).values["msg"]


def test_the_proxy_comes_from_the_environment(web, monkeypatch):
    monkeypatch.setenv("http_proxy", web)
    monkeypatch.setenv("no_proxy", "")
    assert uri(f"{web}/echo", use_proxy=True).values["json"]["path"] == f"{web}/echo"
    assert uri(f"{web}/echo").values["json"]["path"] == "/echo"


def test_no_answer_is_status_minus_one():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        assert uri(url).failed
        assert not uri(url, status_code=[-1]).failed


def test_multipart(web, tmp_path):
    (tmp_path / "a.txt").write_text("abc")
    body = {"note": "hi", "upload": {"filename": str(tmp_path / "a.txt")}}
    sent = uri(f"{web}/echo", method="POST", body=body, body_format="form-multipart", remote_src=True)
    echoed = sent.values["json"]
    _, note, upload, end = echoed["body"].split("--" + echoed["type"].partition("boundary=")[2])
    assert note.endswith("\r\n\r\nhi\r\n")
    assert 'filename="a.txt"' in upload
    assert upload.endswith("\r\n\r\nYWJj\r\n")
    assert end == "--\r\n"


def test_certificates_are_checked_against_the_hosts_bundle(tmp_path, monkeypatch):
    key, certificate = tmp_path / "key", tmp_path / "certificate"
    request = "openssl req -x509 -nodes -newkey ed25519 -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    with serving(tls=tls) as url:
        with pytest.raises(Failure, match="CERTIFICATE_VERIFY_FAILED"):
            download(f"{url}/file", use_proxy=False)
        assert download(f"{url}/file", use_proxy=False, validate_certs=False) == BODY
        assert uri(f"{url}/file", ca_path=str(certificate)).values["status"] == 200
        monkeypatch.setattr("runner.agent.host.certificates._CA_BUNDLES", ("/absent", str(certificate)))
        assert download(f"{url}/file", use_proxy=False) == BODY
