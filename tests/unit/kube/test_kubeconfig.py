import os
import subprocess
import sys

import pytest
import yaml

from runner.kube.client import kubeconfig
from runner.kube.client.kubeconfig import KubeContext, find_context
from runner.kube.client.tls_and_proxy import proxy_for
from runner.kube.settings import ClusterSettings
from runner.model.errors import ClusterError


def write(path, name, current=None, user=None, server=None):
    path.parent.mkdir(exist_ok=True)
    config = {
        "current-context": current,
        "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
        "clusters": [{"name": name, "cluster": {"server": server or f"https://{name}.test"}}],
        "users": [{"name": name, "user": user or {"token": name}}],
    }
    path.write_text(yaml.safe_dump(config))
    return path


def test_the_first_file_to_name_a_context_or_an_entry_wins(tmp_path, monkeypatch):
    files = [
        tmp_path / "missing",
        write(tmp_path / "a", "prod", server="https://first.test/k8s/"),
        write(tmp_path / "b", "prod", current="prod", user={"token": "later"}),
        write(tmp_path / "c", "staging", current="staging"),
    ]
    monkeypatch.setenv("KUBECONFIG", ":".join(map(str, files)) + ":")
    kube_context = find_context(ClusterSettings())
    assert (kube_context.name, kube_context.server, kube_context.user) == (
        "prod",
        "https://first.test/k8s",
        {"token": "prod"},
    )
    assert find_context(ClusterSettings(context="staging")).server == "https://staging.test"
    assert find_context(ClusterSettings(kubeconfig=files[3])).name == "staging"


def test_paths_start_from_the_file_that_holds_them(tmp_path):
    user = {"client-key": "keys/me.key", "tokenFile": "/abs", "exec": {"command": "./login"}}
    write(tmp_path / ".kube/config", "a", "a", user)
    found, folder = find_context(ClusterSettings()).user, tmp_path / ".kube"
    assert found == {
        "client-key": f"{folder}/keys/me.key",
        "tokenFile": "/abs",
        "exec": {"command": f"{folder}/login"},
    }


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(tmp_path, encoding):
    path = write(tmp_path / "config", "a", "a")
    path.write_text(path.read_text(), encoding, newline="\r\n")
    assert find_context(ClusterSettings(path)).user == {"token": "a"}


@pytest.mark.parametrize(
    ("text", "context", "cause"),
    [
        (None, None, "cannot read the kubeconfig .*No such file"),
        ("", None, "has no context"),
        ("users:\n- token: s3cret: [", None, "not valid YAML at line 2$"),
        ("just words", None, "is not a kubeconfig"),
        ("contexts: [{name: prod}]", None, "no current context"),
        ("contexts: [{name: prod}]", "prdo", "no context `prdo`; did you mean `prod`"),
        ("contexts: [{name: prod, context: {cluster: c}}]", "prod", "cluster `c`, which has no server"),
    ],
)
def test_a_bad_kubeconfig_is_explained(tmp_path, text, context, cause):
    if text is not None:
        (tmp_path / "config").write_text(text)
    with pytest.raises(ClusterError, match=cause) as caught:
        find_context(ClusterSettings(tmp_path / "config", context))
    assert caught.value.remedy


def test_a_kubeconfig_in_a_closed_folder_is_not_passed_over(tmp_path, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", str(write(tmp_path / "closed/config", "a", "a")))
    (tmp_path / "closed").chmod(0)
    user = os.geteuid()
    os.seteuid(user or 65534)  # No folder is closed to root.
    try:
        with pytest.raises(ClusterError, match=r"cannot read the kubeconfig .*Permission denied"):
            find_context(ClusterSettings())
    finally:
        os.seteuid(user)
        (tmp_path / "closed").chmod(0o700)


def test_a_pod_uses_its_service_account_only_where_there_is_no_kubeconfig(tmp_path, monkeypatch):
    monkeypatch.setattr(kubeconfig, "SERVICE_ACCOUNT", tmp_path)
    (tmp_path / "token").touch()
    with pytest.raises(ClusterError, match=r"there is no kubeconfig: looked in .*\.kube/config"):
        find_context(ClusterSettings())
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "::1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", "6443")
    kube_context = find_context(ClusterSettings())
    assert (kube_context.server, kube_context.user) == (
        "https://[::1]:6443",
        {"tokenFile": f"{tmp_path}/token"},
    )
    with pytest.raises(ClusterError, match="no context `prod`"):
        find_context(ClusterSettings(context="prod"))
    write(tmp_path / ".kube/config", "a", "a")
    assert find_context(ClusterSettings()).name == "a"


@pytest.mark.parametrize(
    ("host", "exempt", "proxied"),
    [
        ("api.corp.test", "", True),
        ("api.corp.test", "other.test, corp.test", False),
        ("api.corp.test", ".corp.test", False),
        ("api.corp.test", "api.corp.test:443", False),
        ("api.corp.test", "api.corp.test:8443,orp.test", True),
        ("api.corp.test", "*", False),
        ("192.0.2.7", "192.0.2.0/24", False),
        ("192.0.2.7", "198.51.100.0/24", True),
        ("127.0.0.1", "", False),
    ],
)
def test_no_proxy_reads_as_in_kubectl(monkeypatch, host, exempt, proxied):
    monkeypatch.setenv("HTTPS_PROXY", "proxy.test:3128")
    monkeypatch.setenv("NO_PROXY", exempt)
    proxy = proxy_for(KubeContext("c", {"server": f"https://{host}"}, "", {}))
    assert proxy == ("http://proxy.test:3128" if proxied else None)


def test_a_socks_proxy_is_refused_by_name():
    with pytest.raises(ClusterError, match="socks5://"):
        proxy_for(
            KubeContext("c", {"server": "https://a.test", "proxy-url": "socks5://localhost:1080"}, "", {})
        )


def test_the_http_client_loads_only_when_needed():
    modules = "runner.kube.settings, runner.kube.rbac, runner.kube.nodes"
    subprocess.run(
        [sys.executable, "-c", f"import sys, {modules}; sys.exit('aiohttp' in sys.modules)"], check=True
    )
