import asyncio
import base64
import json
import os
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml
from aiohttp import web

from runner.kube.client import token_store
from runner.kube.client.cluster import Cluster
from runner.kube.client.token_store import TokenStore
from runner.kube.settings import ClusterSettings
from runner.model.errors import ClusterError

REFRESH, SECRET = "refresh-0ld", "client/s3cret"


def jwt(seconds_left):
    claims = json.dumps({"exp": time.time() + seconds_left}).encode()
    return f"e30.{base64.urlsafe_b64encode(claims).decode().rstrip('=')}.sig"


class Provider:
    """An identity provider at the API server's address. It takes each refresh token once."""

    def __init__(self, server):
        self.server, self.issued, self.valid, self.style = server, jwt(3600), REFRESH, "header"
        self.secret, self.answer, self.endpoint = SECRET, None, None
        self.posts, self.warnings = [], []

    async def __call__(self, request):
        if request.path == "/idp/.well-known/openid-configuration":
            return {"token_endpoint": self.endpoint or f"https://127.0.0.1:{self.server.port}/token"}
        if request.path != "/token":
            return {"token": request.headers["Authorization"].removeprefix("Bearer ")}
        form = dict(await request.post())
        self.posts.append(form)
        return self.answer(form) if self.answer else self._grant(form, request.headers.get("Authorization"))

    def _grant(self, form, header):
        pair = base64.b64encode(f"kplay:{self.secret.replace('/', '%2F')}".encode()).decode()
        in_form = (form.get("client_id"), form.get("client_secret")) == ("kplay", self.secret or None)
        if not (header == f"Basic {pair}" if self.style == "header" else in_form and not header):
            return web.json_response({"error": "invalid_client"}, status=401)
        if (form["grant_type"], form["refresh_token"]) != ("refresh_token", self.valid):
            return web.json_response({"error": "invalid_grant", "error_description": str(form)}, status=400)
        self.valid += "+"
        return {"access_token": "a", "id_token": self.issued, "refresh_token": self.valid}

    def log_in(self, changes=(), question=None):
        async def session(_):
            settings = {
                "idp-issuer-url": f"https://127.0.0.1:{self.server.port}/idp/",
                "idp-certificate-authority": str(self.server.certificate),
                "client-id": "kplay",
                "client-secret": SECRET,
                "id-token": jwt(-60),
                "refresh-token": REFRESH,
            } | dict(changes)
            config = {key: value for key, value in settings.items() if value is not None}
            path = self.server.kubeconfig({"auth-provider": {"name": "oidc", "config": config}})
            return await (question or self.token)(path)

        return self.server.ask(self, session)

    async def token(self, path):
        cluster = await Cluster.connect(ClusterSettings(path, warn=self.warnings.append))
        try:
            return (await cluster.request("GET", "/x"))["token"]
        finally:
            await cluster.close()

    def saved(self):
        return TokenStore(self.server.folder / "config", "alice").read()


@pytest.fixture
def provider(server):
    return Provider(server)


@pytest.mark.parametrize("style", ["header", "form"])
@pytest.mark.parametrize("secret", [SECRET, None])
def test_a_client_of_either_style_refreshes_with_or_without_a_secret(provider, style, secret):
    provider.style, provider.secret = style, secret or ""
    assert provider.log_in({"client-secret": secret}) == provider.issued
    assert (provider.saved()["id-token"], provider.saved()["refresh-token"]) == (
        provider.issued,
        f"{REFRESH}+",
    )


@pytest.mark.parametrize("token", [None, "", "not.a.token", jwt(5)], ids=["none", "empty", "odd", "ending"])
def test_a_token_that_is_missing_or_about_to_expire_is_refreshed(provider, certificate, token):
    authority = base64.b64encode(certificate.read_bytes()).decode()
    inline = {"idp-certificate-authority": None, "idp-certificate-authority-data": authority}
    assert provider.log_in({"id-token": token, **inline}) == provider.issued


def test_a_token_with_four_minutes_left_needs_no_refresh_token(provider):
    token = jwt(240)
    assert provider.log_in({"id-token": token, "refresh-token": None}) == token
    assert len(provider.server.requests) == 1


@pytest.mark.parametrize(
    ("changes", "answer", "cause"),
    [
        ({"refresh-token": None}, None, "no `refresh-token`"),
        ({"refresh-token": f"{REFRESH}-revoked"}, None, r"refused the refresh token \(invalid_grant\)"),
        ({"client-secret": f"{SECRET}-wrong"}, None, "invalid_client"),
        ({}, lambda form: web.Response(status=502, text=f"<html>{form}"), "HTTP 502"),
        ({}, lambda form: {"error": str(form)}, "HTTP 200"),
        ({}, lambda form: web.Response(status=307, headers={"Location": "/x"}), "HTTP 307"),
        ({"idp-issuer-url": f"https://kplay:{SECRET}@127.0.0.1:1"}, None, "not an HTTP URL"),
        ({"idp-issuer-url": "https://127.0.0.1:1"}, None, "connection refused"),
    ],
)
def test_a_failed_refresh_names_its_cause_and_no_credential(provider, changes, answer, cause):
    provider.answer = answer
    with pytest.raises(ClusterError, match=cause) as caught:
        provider.log_in(changes)
    said = caught.value.message + caught.value.remedy
    assert REFRESH not in said and "s3cret" not in said


def test_nothing_goes_to_a_provider_without_trusted_tls(provider):
    with pytest.raises(ClusterError, match=r"not trusted: self.signed"):
        provider.log_in({"idp-certificate-authority": None})
    assert not provider.server.requests
    provider.endpoint = "http://127.0.0.1:1/token"
    with pytest.raises(ClusterError, match="without TLS"):
        provider.log_in()


def test_a_rotated_refresh_token_is_saved_even_if_no_id_token_comes(provider):
    provider.answer = lambda form: web.Response(text="access_token=a&refresh_token=next")
    with pytest.raises(ClusterError, match="no ID token"):
        provider.log_in()
    assert provider.saved()["refresh-token"] == "next"


def test_commands_that_start_together_spend_the_refresh_token_once(provider):
    async def together(path):
        return await asyncio.gather(*(provider.token(path) for _ in range(3)))

    assert provider.log_in(question=together) == [provider.issued] * 3
    assert len(provider.posts) == 1


def test_tokens_go_to_the_first_file_that_defines_the_user(provider, tmp_path, monkeypatch):
    async def among_three(path):
        (tmp_path / "before").write_text("users: [{name: bob, user: {token: b}}]")
        (tmp_path / "after").write_text(path.read_text())
        monkeypatch.setenv("KUBECONFIG", f"{tmp_path}/before:{path}:{tmp_path}/after")
        return await provider.token(None)

    provider.log_in(question=among_three)
    assert [path.name for path in tmp_path.iterdir() if provider.issued in path.read_text()] == ["config"]


def test_tokens_that_cannot_be_saved_still_serve_with_a_warning(provider, tmp_path, monkeypatch):
    monkeypatch.setattr(token_store, "LOCK_SECONDS", 0)
    (tmp_path / "config.lock").touch()
    assert provider.log_in() == provider.issued
    assert "config.lock locks it" in provider.warnings[0].message
    assert provider.saved()["refresh-token"] == REFRESH and (tmp_path / "config.lock").exists()


KUBECONFIG = """\
# Ours, für alle.
users:
- name: bob
  user: {auth-provider: {name: oidc, config: {refresh-token: old}}}
- name: alice
  user:
    auth-provider:
      config:
        %s
        refresh-token: old  # From the portal.
      name: oidc
unknown: [010, 2024-01-01, "yes"]
"""
TOKENS = {"id-token": "a.b.c", "refresh-token": 'new: "#'}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line", ["client-id: x", "id-token: 'x'", "id-token:", "id-token: >-\n          x"])
def test_saving_changes_only_the_tokens(tmp_path, line, encoding):
    real, link = tmp_path / "real", tmp_path / "link"
    real.write_text(KUBECONFIG % line, encoding, newline="\r\n")
    real.chmod(0o640)
    link.symlink_to(real)
    TokenStore(link, "alice").save(TOKENS)
    lines = 'id-token: "a.b.c"' + ("" if "id-token" in line else f"\n        {line}")
    expected = (KUBECONFIG % lines).replace("old  #", '"new: \\"#"  #').replace("\n", "\r\n")
    assert real.read_bytes() == expected.encode(encoding)
    assert real.stat().st_mode & 0o777 == 0o640 and sorted(os.listdir(tmp_path)) == ["link", "real"]


def test_settings_behind_a_merge_key_are_saved_too(tmp_path):
    path = tmp_path / "config"
    path.write_text("x: &x {auth-provider: {config: {client-id: c}}}\nusers: [{name: a, user: {<<: *x}}]")
    TokenStore(path, "a").save(TOKENS)
    assert TokenStore(path, "a").read() == {"client-id": "c", **TOKENS}


def test_two_users_saved_at_once_both_keep_their_tokens(tmp_path):
    path = tmp_path / "config"
    path.write_text(KUBECONFIG % "client-id: x")
    with ThreadPoolExecutor() as threads:
        list(threads.map(lambda name: TokenStore(path, name).save({"id-token": name}), ["alice", "bob"]))
    users = yaml.safe_load(path.read_text())["users"]
    assert [each["user"]["auth-provider"]["config"]["id-token"] for each in users] == ["bob", "alice"]
