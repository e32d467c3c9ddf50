"""Which cluster, and which user, Ansible's Kubernetes modules are given."""

import asyncio
import json
from pathlib import Path

import pytest

from runner.cluster_access import ClusterAccess
from runner.engine.state.cluster_defaults import ClusterDefaults
from runner.kube.client import kubeconfig
from runner.kube.settings import ClusterSettings
from runner.model.errors import KplayError

K8S = "kubernetes.core.k8s"


@pytest.fixture
def config(tmp_path, monkeypatch):
    names = ("prod", "staging")
    document = {
        "current-context": "prod",
        "contexts": [{"name": name, "context": {"cluster": name, "user": name}} for name in names],
        "clusters": [{"name": name, "cluster": {"server": f"https://{name}.test"}} for name in names],
        "users": [{"name": name, "user": {"token": f"{name}-token"}} for name in names],
    }
    (path := tmp_path / "config").write_text(json.dumps(document))
    monkeypatch.setenv("KUBECONFIG", str(path))
    monkeypatch.setenv("K8S_AUTH_API_KEY", "inherited")
    return path


@pytest.fixture
def given(rig):
    """The variables for a task, and the text of the kubeconfig that they name."""
    sources = rig.load("- hosts: all").sources

    def given(module=K8S, args=None, own=None, pinned=None, **settings):
        async def ask():
            sources.context = pinned
            async with ClusterAccess(ClusterSettings(**settings), sources) as access:
                found = ClusterDefaults(access.hand_over, print).for_module(module, args or {}, own or {})
                path = found.get("K8S_AUTH_KUBECONFIG")
                return found, path and Path(path).read_text()

        return asyncio.run(ask())

    return given


def test_the_file_has_one_context_and_ends_with_the_run(config, given):
    variables, text = given(context="staging", as_user="eve", as_groups=("a", "b"))
    assert "staging-token" in text and "prod" not in text
    assert variables["K8S_AUTH_API_KEY"] is None
    assert (variables["K8S_AUTH_IMPERSONATE_USER"], variables["HELM_KUBEASGROUPS"]) == ("eve", "a,b")
    assert not Path(variables["KUBECONFIG"]).exists()


def test_a_task_may_choose(config, given):
    run = {"context": "staging", "as_user": "eve", "as_groups": ("a",)}
    assert "prod-token" in given(args={"context": "prod"}, **run)[1]
    assert "K8S_AUTH_IMPERSONATE_GROUPS" not in given(args={"impersonate_user": "bob"}, **run)[0]
    assert given(args={"host": "https://other.test"}, **run)[0] == {}
    other, _ = given(args={"kubeconfig": "other"}, **run)
    assert "K8S_AUTH_CONTEXT" not in other and other["K8S_AUTH_IMPERSONATE_USER"] == "eve"
    assert given(args={"kubeconfig": str(config)}, **run)[0]["K8S_AUTH_CONTEXT"] == "staging"
    assert given(own={"KUBECONFIG": str(config)})[0]["K8S_AUTH_KUBECONFIG"] == str(config)


def test_in_a_pod_it_is_the_service_account_and_elsewhere_an_error(tmp_path, monkeypatch, given):
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "none"))
    monkeypatch.setattr(kubeconfig, "SERVICE_ACCOUNT", tmp_path)
    with pytest.raises(KplayError, match="there is no kubeconfig"):
        given()
    assert given("kubernetes.core.helm_template")[0] == {}
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "cluster.test")
    (tmp_path / "token").write_text("token")
    assert json.loads(given()[1])["users"][0]["user"] == {"tokenFile": str(tmp_path / "token")}


@pytest.mark.parametrize(
    ("choice", "message"),
    [
        ({"pinned": "staging"}, "the inventory is for the context `staging`"),
        ({"as_user": "eve", "as_groups": ("cn=a,dc=b",)}, "its name has a comma"),
    ],
)
def test_what_would_go_astray_is_refused(config, given, choice, message):
    with pytest.raises(KplayError, match=message):
        given(**choice)
