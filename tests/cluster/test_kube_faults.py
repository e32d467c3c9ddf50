"""Each reason why an agent cannot start is told, with its remedy, long before the start time-out."""

import asyncio
import json
import re

import pytest

from runner.agent.protocol.timing import Timing
from runner.kube import names, rbac
from runner.kube.client.exec_stream import ExecStream
from runner.kube.settings import ClusterSettings
from runner.model.calls import CloseReason
from runner.model.errors import ClusterError
from tests.lab.system import LabError, wait_for
from tests.support.kube import created, explanation, node_without_kubelet, running, unique
from tests.support.local_agents import PING


def assert_explained(cases):
    """Each waits some seconds for its trouble to pass, so they run side by side."""

    async def together():
        return await asyncio.gather(*cases.values())

    for pattern, told in zip(cases, asyncio.run(together()), strict=True):
        assert re.search(pattern, told), told


def prepare(lab, **settings):
    async def scenario():
        async with running(lab, **settings):
            pass

    asyncio.run(scenario())


def test_a_node_that_cannot_take_a_pod(lab):
    nodes = {
        "has no kubelet.* => .*-l": node_without_kubelet(),
        "is NotReady.* => .*kubelet runs": node_without_kubelet(Ready="False"),
        "runs Windows.* => .*-l": node_without_kubelet("windows", Ready="True"),
        "short of disk space.* => .*system-node-critical": node_without_kubelet(
            Ready="True", DiskPressure="True"
        ),
    }
    with created(lab, *nodes.values()):
        assert_explained({told: explanation(lab, node["metadata"]["name"]) for told, node in nodes.items()})


def test_a_pod_that_cannot_start(lab):
    def patched(**container):
        return explanation(lab, "debian-1", pod_patch={"containers": [{"name": "agent", **container}]})

    secret = [{"secretRef": {"name": "absent"}}]
    assert_explained(
        {
            "cannot pull the image .* => .*--image": explanation(
                lab, "debian-1", image="localhost:1/absent:1"
            ),
            "has no `python3` => .*--image": explanation(lab, "debian-1", image=lab.image_without_python),
            r"is full \(OutOfcpu\).* => Move a pod": patched(resources={"requests": {"cpu": "999"}}),
            'secret "absent" not found => .*--pod-patch': patched(envFrom=secret),
        }
    )


def test_a_stopped_kubelet_is_told_at_once_but_awaited_where_the_run_has_been(lab, new_node):
    node = new_node()

    async def scenario():
        async with running(lab) as run:
            await (await run.open(node.name)).close(CloseReason.NEXT_JOB)
            node.sh("systemctl stop kubelet")
            returning = asyncio.create_task(run.open(node.name))
            told = await explanation(lab, node.name)
            assert re.search("cannot reach the node's kubelet.*refused => .*kubelet runs", told), told
            assert (await run.cluster.node(node.name)).ready
            node.sh("systemctl start kubelet")
            connection = await returning
            assert not (await connection.call(PING)).failed
            await connection.close()

    asyncio.run(scenario())


def test_a_first_exec_that_hangs_is_tried_again(lab, monkeypatch):
    """containerd leaves an exec so if its process is killed while its input is being written."""
    real_open, commands = ExecStream.open, iter([["sleep", "600"]])

    def hang_once(cluster, namespace, pod, command):
        return real_open(cluster, namespace, pod, next(commands, command))

    async def scenario():
        async with running(lab, timing=Timing(heartbeat=1, silence=5, silent_exec=1)) as run:
            connection = await run.open("debian-1")
            assert not (await connection.call(PING)).failed
            await connection.close()

    monkeypatch.setattr(ExecStream, "open", hang_once)
    asyncio.run(scenario())


def test_a_cluster_that_refuses_the_pod(lab):
    quota, policy, webhook = (unique(each) for each in ("quota", "policy", "webhook"))
    admission = {"apiVersion": "admissionregistration.k8s.io/v1"}
    pods = [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}]

    def only(namespace):
        return {"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}}}

    hook = {
        "name": "guard.kplay.test",
        "clientConfig": {"service": {"namespace": webhook, "name": "absent"}},
        "rules": pods,
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
    }
    rule = {
        "matchConstraints": {"resourceRules": pods, **only(policy)},
        "validations": [{"expression": "false", "message": "no host access here"}],
    }
    objects = [
        admission | {"kind": "ValidatingAdmissionPolicy", "metadata": {"name": policy}, "spec": rule},
        admission
        | {"kind": "ValidatingAdmissionPolicyBinding", "metadata": {"name": policy}}
        | {"spec": {"policyName": policy, "validationActions": ["Deny"]}},
        admission
        | {"kind": "ValidatingWebhookConfiguration", "metadata": {"name": webhook}}
        | {"webhooks": [hook | only(webhook)]},
        *map(names.namespace_object, (quota, policy, webhook)),
        {"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "none", "namespace": quota}}
        | {"spec": {"hard": {"pods": "0"}}},
    ]
    with created(lab, *objects):
        for namespace, refusal in {quota: "exceeded", policy: "no host access", webhook: "webhook"}.items():
            wait_until_refused(lab, namespace, refusal)
        cases = {
            "exceeded quota: none.* => Raise": quota,
            "no host access here => Ask the policy's owner": policy,
            'webhook "guard.kplay.test".* => Mend that admission webhook': webhook,
        }
        assert_explained({told: explanation(lab, "debian-1", namespace=each) for told, each in cases.items()})


def wait_until_refused(lab, namespace, refusal):
    def refused():
        try:
            lab.kubectl("run", "probe", "--image=none", "--dry-run=server", "-n", namespace)
        except LabError as error:
            return refusal in str(error)
        return False

    wait_for("the admission rule to take effect", refused)


def test_pod_security_stops_the_run_and_the_namespace_keeps_its_label(lab):
    name = unique("strict")
    namespace = names.namespace_object(name)
    namespace["metadata"]["labels"] = {names.POD_SECURITY: "baseline"}
    with created(lab, namespace):
        wait_for("its service account", lambda: lab.get("serviceaccounts", "-n", name)["items"])
        with pytest.raises(ClusterError, match='violates PodSecurity "baseline') as caught:
            prepare(lab, namespace=name)
        assert "kubectl label" in caught.value.remedy
        assert lab.get("namespace", name)["metadata"]["labels"][names.POD_SECURITY] == "baseline"


def test_a_missing_namespace_is_made_privileged_and_works_at_once(lab):
    name = unique("fresh")

    async def scenario():
        async with running(lab, namespace=name) as run:
            await (await run.open("debian-1")).close()

    asyncio.run(scenario())
    assert lab.get("namespace", name)["metadata"]["labels"][names.POD_SECURITY] == "privileged"
    lab.kubectl("delete", "namespace", name, "--wait=false")


def test_a_misspelt_field_in_the_pod_patch_stops_the_run(lab):
    with pytest.raises(ClusterError, match=r"unknown field .*imagePullSecret\b"):
        prepare(lab, pod_patch={"imagePullSecret": [{"name": "a"}]})


def test_credentials_that_are_no_longer_good(lab, tmp_path):
    config = json.loads(lab.kubeconfig.read_text())
    config["users"][0]["user"] = {"token": "expired"}
    (tmp_path / "config").write_text(json.dumps(config))
    with pytest.raises(ClusterError, match=r"does not accept the credentials.*expired"):
        prepare(lab, access=ClusterSettings(tmp_path / "config"))


def test_a_missing_verb_is_named(lab):
    name = unique("no-exec")
    objects = rbac.rbac_objects(name, [rbac.subject("User", name)], ["run"], name)
    for rule in (rule for each in objects for rule in each.get("rules", ())):
        if rule["resources"] == ["pods/exec"]:
            rule["verbs"].remove("get")
    with created(lab, *objects), pytest.raises(ClusterError) as caught:
        prepare(lab, namespace=name, access=ClusterSettings(lab.kubeconfig, as_user=name))
    assert caught.value.message == f"{name} may not get pods/exec in the namespace `{name}`"
    assert "kplay manifest rbac" in caught.value.remedy


def test_marks_that_are_forbidden_give_one_warning(lab, scratch_nodes):
    name = unique("no-marks")
    node = scratch_nodes("debian")

    async def scenario():
        access = ClusterSettings(lab.kubeconfig, as_user=name)
        async with running(lab, check=False, namespace=name, access=access) as run:
            for _ in range(2):
                connection = await run.open(node.name)
                assert not (await connection.call(PING)).failed
                assert not await connection.close()
        return run.warnings

    with created(lab, *rbac.rbac_objects(name, [rbac.subject("User", name)], ["run"], name)):
        (warning,) = asyncio.run(scenario())
    assert re.search('not marked against scale-down.*cannot patch resource "nodes"', warning)


def reconfigure_kubelet(node, **settings):
    path = "/etc/kubernetes/kubelet.yaml"
    config = json.loads(node.sh(f"cat {path}")) | settings
    node.sh(f"cat > {path}; systemctl restart kubelet", input=json.dumps(config))
    this_start = "_SYSTEMD_INVOCATION_ID=$(systemctl show --value -p InvocationID kubelet)"
    wait_for("the kubelet", lambda: 'Started kubelet"' in node.sh(f"journalctl {this_start} -o cat"))


def test_a_kubelet_that_is_frozen_or_out_of_the_api_servers_reach(lab, new_nodes, monkeypatch):
    monkeypatch.setenv("KPLAY_TEST_TIMING", '{"stale_kubelet": 2}')
    frozen, hidden = new_nodes("debian", "debian")
    reconfigure_kubelet(hidden, address="127.0.0.1")
    frozen.sh("systemctl kill --signal=STOP kubelet")
    assert_explained(
        {
            "does not answer, and last reported .* => .*machine is up": explanation(lab, frozen.name),
            "cannot reach the node's kubelet.*refused => .*its port": explanation(lab, hidden.name),
        }
    )


def test_a_nodes_last_free_place_serves_a_whole_chain_and_nobody_else(lab, new_node):
    node = new_node()
    reconfigure_kubelet(node, maxPods=1)
    wait_for("its new size", lambda: lab.get("node", node.name)["status"]["allocatable"]["pods"] == "1")

    async def scenario():
        async with running(lab) as run:
            for _ in range(2):
                await (await run.open(node.name)).close(CloseReason.NEXT_JOB)
            connection = await run.open(node.name)
            assert "the node is full (OutOfpods)" in await explanation(lab, node.name)
            await connection.close()

    asyncio.run(scenario())
