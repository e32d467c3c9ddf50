"""Jobs on real nodes: their shape, their chain, their marks and their end."""

import asyncio
import json
import re
import threading
from collections import Counter

import aiohttp
import pytest

from runner.kube import names
from runner.kube.jobs import agent_job
from runner.kube.jobs.job_spec import sample_job
from runner.kube.nodes.scale_down_protection import AUTOSCALER_KEYS, PROTECTING_RUN
from runner.kube.settings import ClusterSettings, JobSettings
from runner.model.calls import CloseReason, ModuleCall
from runner.model.errors import UnknownOutcome
from tests.support.kube import running, unique
from tests.support.local_agents import PING
from tests.support.waiting import until

AUTOSCALER, KARPENTER = AUTOSCALER_KEYS


@pytest.fixture(scope="module")
def node(lab):
    """Cordoned, tainted, and with the longest name that there can be."""
    name = ".".join([unique("kube").ljust(61, "x"), *["y" * 63] * 3])
    taints = ["dedicated=db:NoSchedule", "etcd=true:NoExecute"]
    with lab.temporary_nodes("debian", name=name, taints=taints) as (node,):
        lab.kubectl("cordon", node.name)
        yield node


def test_a_job_is_pinned_holds_no_argument_and_is_gone_with_the_run(lab, node):
    async def scenario():
        async with running(lab) as run:
            connection = await run.open(node.name)
            assert not (await connection.call(ModuleCall("ping", {"data": "s3cret"}))).failed
            job, pod = run.objects()
            log = lab.logs("kplay", pod["metadata"]["name"])
            assert "s3cret" not in json.dumps([job, pod, lab.get("events", "-n", "kplay")]) + log
            assert len(pod["spec"]["nodeName"]) == 253
            assert job["metadata"]["annotations"][names.NODE] == pod["spec"]["nodeName"] == node.name
            assert "volumes" not in pod["spec"]
            assert PROTECTING_RUN not in (await run.cluster.node(node.name)).annotations
            await connection.close()
        assert (run.objects(), run.warnings) == ([], [])

    asyncio.run(scenario())


def test_the_next_job_waits_for_the_last_and_kept_jobs_stay(lab, node):
    async def scenario():
        async with running(lab, keep_jobs=True) as run:
            first = await run.open(node.name)
            second = asyncio.create_task(run.open(node.name))
            await asyncio.sleep(0.5)
            assert len(run.objects("jobs")) == 1
            await first.close(CloseReason.NEXT_JOB)
            await (await second).close()
        assert len(run.objects()) == 4
        lab.kubectl("delete", "jobs", "-n", "kplay", "-l", f"{names.RUN}={run.identity.id}", "--wait=false")

    asyncio.run(scenario())


def test_marks_last_from_the_first_job_to_the_last_and_spare_those_of_others(lab, node):
    lab.kubectl("annotate", "node", node.name, f"{KARPENTER}=true")

    async def scenario():
        async with running(lab, check=False) as run:

            async def marks():
                return {PROTECTING_RUN, *AUTOSCALER_KEYS} & (
                    await run.cluster.node(node.name)
                ).annotations.keys()

            async def becomes(*wanted):
                return await marks() == set(wanted)

            connection = await run.open(node.name)
            await until(lambda: becomes(PROTECTING_RUN, *AUTOSCALER_KEYS))
            await connection.close(CloseReason.REBOOT)
            connection = await run.open(node.name)
            assert await marks() == {PROTECTING_RUN, *AUTOSCALER_KEYS}
            await connection.close()
            await until(lambda: becomes(KARPENTER))

    asyncio.run(scenario())
    lab.kubectl("annotate", "node", node.name, f"{KARPENTER}-")


def test_an_interrupt_while_a_job_starts_leaves_nothing(lab, node):
    async def scenario():
        async with running(lab) as run:
            host = await run.host(node.name)
            for delay in (0.001, 0.15):
                opening = asyncio.create_task(run.transport.open(host, "segment"))
                await asyncio.sleep(delay)
                opening.cancel()
                await asyncio.gather(opening, return_exceptions=True)
        assert run.objects() == []

    asyncio.run(scenario())


@pytest.mark.parametrize("kind", ["pod", "Node"])
def test_a_task_is_unknown_once_its_pod_or_node_is_deleted(lab, node, new_node, kind):
    target = node if kind == "pod" else new_node()
    flag = f"/run/{unique('started')}"

    async def scenario():
        async with running(lab) as run:
            connection = await run.open(target.name)
            task = asyncio.create_task(
                connection.call(ModuleCall("shell", {"cmd": f"touch {flag}; sleep 20"}))
            )
            await until(lambda: asyncio.to_thread(target.sh, f"ls {flag}", check=False))
            name = run.objects("pods")[0]["metadata"]["name"] if kind == "pod" else target.name
            lab.kubectl("delete", kind, name, "-n", "kplay", "--wait=false")
            with pytest.raises(UnknownOutcome, match=f"the {kind} .*was deleted"):
                await task
            await connection.close()
        assert run.objects() == []

    asyncio.run(scenario())


def test_a_certificate_and_impersonation_reach_the_agent(lab, node, tmp_path):
    certificate, key = lab.client_certificate(tmp_path, "carol", ["system:masters"])
    config = json.loads(lab.kubeconfig.read_text())
    config["users"][0]["user"] = {"client-certificate": certificate.name, "client-key": key.name}
    (tmp_path / "config").write_text(json.dumps(config))

    async def scenario(**identity):
        async with running(lab, access=ClusterSettings(tmp_path / "config", **identity)) as run:
            connection = await run.open(node.name)
            assert not (await connection.call(PING)).failed
            await connection.close()
            return await run.cluster.user()

    assert asyncio.run(scenario()) == "carol"
    assert asyncio.run(scenario(as_user="dave", as_groups=("system:masters",))) == "dave"


def test_a_pod_patch_merges_as_kubectl_would(lab):
    container = {
        "name": "agent",
        "imagePullPolicy": None,
        "env": [{"name": "ZONE", "value": "a"}],
        "resources": {"requests": {"cpu": "10m"}},
        "securityContext": {"readOnlyRootFilesystem": True},
        "volumeMounts": [{"name": "scratch", "mountPath": "/scratch"}],
    }
    patch = {
        "metadata": {"labels": {"team": "platform", "sidecar.istio.io/inject": None}},
        "spec": {
            "containers": [container],
            "imagePullSecrets": [{"name": "registry"}],
            "tolerations": [{"operator": "Exists"}, {"key": "a", "operator": "Exists"}],
            "volumes": [{"name": "scratch", "emptyDir": {}}],
        },
    }
    plain, ours = (sample_job(JobSettings(pod_patch=each))["spec"]["template"] for each in (None, patch))
    head = {"apiVersion": "v1", "kind": "Pod"}
    command = ("patch", "--local", "-f", "-", "-o", "json", "-p", json.dumps(patch))
    theirs = json.loads(lab.kubectl(*command, input=json.dumps(head | plain)))
    theirs["spec"]["containers"][0]["env"].sort(key=lambda variable: variable["name"])
    assert head | ours == theirs


def test_a_job_costs_four_requests_and_a_node_that_waits_its_turn_is_served(lab, monkeypatch):
    monkeypatch.setattr(agent_job, "JOBS_AT_ONCE", 1)
    monkeypatch.setattr(agent_job, "DIALS_AT_ONCE", 1)
    monkeypatch.setenv("KPLAY_TEST_TIMING", '{"probe_after": 60}')  # A busy machine is not what this counts.
    requests, send = [], aiohttp.ClientSession._request

    def counted(session, method, url, **options):
        # The module tests keep runs of their own alive in other threads.
        if threading.current_thread() is threading.main_thread():
            resource = re.findall("jobs|pods|exec|nodes|events|version|$", str(url))[-2:][0]
            requests.append(f"{method} {resource}")
        return send(session, method, url, **options)

    async def open_and_close(run, host):
        await (await run.transport.open(host, "segment")).close()

    async def scenario():
        async with running(lab) as run:
            hosts = [await run.host(name) for name in ("debian-1", "redhat-1", "suse-1")]
            monkeypatch.setattr(aiohttp.ClientSession, "_request", counted)
            await asyncio.gather(*(open_and_close(run, host) for host in hosts))

    asyncio.run(scenario())
    counts = Counter(each for each in requests if each not in ("GET nodes", "GET pods", "GET events"))
    assert counts.pop("DELETE pods", 0) <= 3  # The garbage collector may be first.
    ahead = counts.pop("GET version")
    assert ahead <= agent_job.MOST_CONNECTIONS_AHEAD  # For the whole run.
    assert counts == {"POST jobs": 3, "GET exec": 3, "DELETE jobs": 3}
    assert len(requests) - ahead <= 3 * 4 + 3


@pytest.mark.alone
def test_a_session_and_the_watches_outlive_a_restart_of_the_api_server(lab, node):
    async def scenario():
        async with running(lab) as run:
            connection = await run.open(node.name)
            await asyncio.to_thread(lab.restart_api_server)
            assert not (await connection.call(PING)).failed
            await connection.close(CloseReason.NEXT_JOB)
            await (await run.open(node.name)).close()
        assert run.objects("jobs") == []

    asyncio.run(scenario())
