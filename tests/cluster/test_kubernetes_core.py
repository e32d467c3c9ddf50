"""kubernetes.core on localhost, against the real API server."""

import json

import pytest

from tests.support.command import changes
from tests.support.kube import created, unique

pytestmark = pytest.mark.oracle

APPLY = """
    - hosts: localhost
      gather_facts: false
      module_defaults:
        group/kubernetes.core.k8s: {namespace: "{{ namespace_name }}"}
      tasks:
        - kubernetes.core.k8s: {template: objects.yml.j2}
        - kubernetes.core.k8s_info: {kind: ConfigMap, name: settings}
          register: found
          when: not ansible_check_mode
        - debug: {msg: "it holds {{ found.resources | map(attribute='data.first') | list }}"}
          when: not ansible_check_mode
"""
OBJECTS = """
    {apiVersion: v1, kind: ConfigMap, metadata: {name: settings},
     data: {first: "{{ lookup('kubernetes.core.k8s', kind='ns', resource_name='default').metadata.name }}"}}
    ---
    {apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {password: correct-horse-9}}
"""


@pytest.fixture
def decoy(kplay):
    """An environment in which every client but kplay would choose a cluster that is not there."""
    kubeconfig = {
        "current-context": "decoy",
        "contexts": [{"name": "decoy", "context": {"cluster": "decoy"}}],
        "clusters": [{"name": "decoy", "cluster": {"server": "https://127.0.0.1:1"}}],
    }
    path = str(kplay.write("decoy", json.dumps(kubeconfig)))
    return {"KUBECONFIG": path, "K8S_AUTH_KUBECONFIG": path, "K8S_AUTH_HOST": "https://127.0.0.1:1"}


def test_objects_are_applied_to_the_runs_cluster_and_read_back(lab, kplay, decoy):
    name = unique("core")
    kplay.write("templates/objects.yml.j2", OBJECTS)
    (scratch := kplay.folder / "tmp").mkdir()

    def run(*args):
        flags = ("--kubeconfig", lab.env["KUBECONFIG"], "-e", f"namespace_name={name}", "-v", "--diff")
        return kplay.play(APPLY, *flags, *args, env=decoy | {"TMPDIR": str(scratch)})

    with created(lab, {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}):
        assert changes(run("--check")) == {"localhost": 1}
        assert "settings" not in lab.kubectl("get", "configmaps", "-n", name)
        ran = run("--verify")
        assert "settings" in lab.kubectl("get", "configmaps", "-n", name)
    assert changes(ran) == {"localhost": 1} and "it holds ['default']" in ran.out
    assert "K8S_AUTH_HOST, K8S_AUTH_KUBECONFIG in the environment does not choose" in ran.text
    assert "correct-horse" not in ran.text and "Y29ycmVjdC1ob3JzZS05" not in ran.text
    assert not list(scratch.glob("kplay-*")), "the credentials are gone"


def test_modules_act_as_the_user_that_the_run_impersonates(kplay):
    read = {"kind": "ClusterRole", "api_version": "rbac.authorization.k8s.io/v1", "name": "view"}
    as_admin = {"impersonate_user": "admin", "impersonate_groups": ["system:masters"]}
    tasks = [
        {"kubernetes.core.k8s": read},
        {"kubernetes.core.k8s_info": read | as_admin},
        {"kubernetes.core.k8s_exec": {"namespace": "default", "pod": "any", "command": "true"}},
    ]
    play = {"hosts": "localhost", "gather_facts": False, "ignore_errors": True, "tasks": tasks}
    ran = kplay.play(json.dumps([play]), "--as", "visitor", "--as-group", "guests", "-o", "json")
    refused, allowed, in_pod = (task["results"]["localhost"] for task in ran.json["plays"][0]["tasks"])
    assert "visitor" in refused["message"] and "cannot get resource" in refused["message"]
    assert allowed["status"] == "ok"
    assert "cannot impersonate `visitor`" in in_pod["message"]
