"""However a login fails, the error holds no credential."""

import asyncio
import base64

import pytest
from aiohttp import web

from runner.kube.client.kubeconfig import find_context
from runner.kube.settings import ClusterSettings
from runner.model.errors import ClusterError
from tests.unit.kube.login_plugins import echo, plugin
from tests.unit.kube.server import status

SECRET = "hunter2"


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr("runner.kube.client.api.BRIEF_SECONDS", 0)


def told(action, *args, **options):
    with pytest.raises(ClusterError) as caught:
        action(*args, **options)
    said = f"{caught.value.message} {caught.value.remedy}"
    assert SECRET not in said
    return said


@pytest.mark.parametrize(
    ("words", "fields"),
    [
        ("$2", {"args": ["--oidc-client-secret", SECRET]}),
        ("${1#*=}", {"args": [f"--password={SECRET}"]}),
        ("$PIN", {"env": [{"name": "PIN", "value": SECRET}]}),
        ("$VAULT_TOKEN", {}),
        (f"""'{{"refresh_token": "a {SECRET}x"}}'""", {}),
        (f"'POST /?client_secret={SECRET}x&a=b'", {}),
        (f"Authorization: Bearer {SECRET}xyz", {}),
        (f"via http://me:{SECRET}x@proxy.test", {}),
        (f"eyJhbGciOiJ.{SECRET}.sig", {}),
        (f"'-----BEGIN EC PRIVATE KEY-----\n{SECRET}\n-----END EC PRIVATE KEY-----'", {}),
    ],
)
def test_a_plugins_complaint_keeps_its_cause(server, tmp_path, monkeypatch, words, fields):
    if "VAULT_TOKEN" in words:
        monkeypatch.setenv("VAULT_TOKEN", SECRET)
    user = plugin(tmp_path, f"echo get token: session expired: {words} >&2; exit 1", **fields)
    assert "failed: get token: session expired" in told(server.ask, echo, user=user)


@pytest.mark.parametrize(
    ("user", "cause"),
    [
        ({"token": f"{SECRET}\nrest"}, "line break"),
        ({"tokenFile": SECRET}, "`tokenFile` file: No such file"),
        ({"client-key": SECRET * 50}, "`client-key` file: File name too long"),
        ({"client-key-data": f"{SECRET}é"}, "not base64"),
        ({"auth-provider": SECRET}, "`auth-provider` of the kubeconfig's user `alice` has the wrong form"),
        ({"as": "eve", "as-groups": "admins"}, "`as-groups` of the kubeconfig's user"),
        ({"as": "eve", "as-user-extra": {"scopes": "view"}}, "`as-user-extra` of the kubeconfig's user"),
        ({"as": "eve", "as-user-extra": ["view"]}, "`as-user-extra` of the kubeconfig's user"),
        ({"exec": {"command": "true", "env": [f"A={SECRET}"]}}, "`exec` of the kubeconfig's user"),
        ({"exec": {"command": f"absent --token {SECRET}"}}, "cannot run the credential plugin `absent`"),
    ],
)
def test_a_malformed_user(server, user, cause):
    assert cause in told(server.ask, echo, user=user)


@pytest.mark.parametrize(
    ("cluster", "cause"),
    [
        ({"server": f"https://me:{SECRET}@127.0.0.1:1"}, "https://127.0.0.1:1: connection refused"),
        ({"server": f"https://me:{SECRET}/@x@127.0.0.1:1"}, "https://127.0.0.1:1: connection refused"),
        ({"server": f"https://me:{SECRET}@127.0.0.1:port"}, "not an HTTP URL"),
        ({"proxy-url": f"http://me:{SECRET}@127.0.0.1:1"}, "cannot reach the proxy 127.0.0.1:1"),
        ({"proxy-url": f"http://me:{SECRET}/@127.0.0.1:1"}, "not an HTTP URL"),
        ({"proxy-url": f"http://me:{SECRET}€@127.0.0.1:1"}, "proxy"),
        ({"proxy-url": f"me:{SECRET}://@127.0.0.1:1"}, "not an HTTP URL"),
        ({"proxy-url": f"socks5://me:{SECRET}@127.0.0.1:1"}, "socks5://"),
    ],
)
def test_a_password_in_a_url(server, cluster, cause):
    assert cause in told(server.ask, echo, cluster=cluster)


def test_the_servers_url_may_hold_the_login(server):
    async def ask(cluster):
        path = server.kubeconfig({}, server=f"https://me:p%40ss@127.0.0.1:{server.port}")
        other = await type(cluster).connect(ClusterSettings(path))
        try:
            return await asyncio.wait_for(other.request("GET", "/x"), 10)
        finally:
            await other.close()

    assert server.ask(echo, ask)["authorization"] == f"Basic {base64.b64encode(b'me:p@ss').decode()}"


@pytest.mark.parametrize("user", [{"token": SECRET}, {"username": "me", "password": SECRET}])
@pytest.mark.parametrize(
    "answer", [lambda text: status(400, text), lambda text: web.Response(status=400, text=text)]
)
def test_a_server_that_repeats_the_request(server, user, answer):
    async def repeat(request):
        return answer(f"cannot take {request.headers['Authorization'].split()[1]}")

    assert "cannot take ********" in told(server.ask, repeat, user=user)


@pytest.mark.parametrize("value", ["!!int %s", "!!bool %s", "*%s", "!%s x"])
def test_broken_yaml(tmp_path, value):
    (tmp_path / "config").write_text(f"users: [{{name: a, user: {{token: {value % SECRET} }}}}]")
    assert "not valid YAML" in told(find_context, ClusterSettings(tmp_path / "config"))


@pytest.mark.parametrize(
    "text", [f"users:\n- user: {{token: {SECRET}}}", f'{{"clusters": "{SECRET}"}}', SECRET * 99]
)
def test_a_kubeconfig_in_place_of_its_path(monkeypatch, text):
    monkeypatch.setenv("KUBECONFIG", text)
    assert "KUBECONFIG holds text that is not a path" in told(find_context, ClusterSettings())
