"""`kplay doctor`, `kplay clean` and `kplay manifest rbac`."""

import asyncio
import json
import time

import pytest
import yaml

from runner.kube import names
from runner.kube.jobs.job_spec import build_job
from runner.kube.nodes.scale_down_protection import AUTOSCALER_KEYS, PROTECTING_RUN, ProtectingRun
from runner.kube.settings import JobSettings
from runner.model.calls import CloseReason, RunIdentity
from tests.lab.system import wait_for
from tests.support.kube import created, running, unique
from tests.support.local_agents import PING
from tests.support.waiting import until

AUTOSCALER, KARPENTER = AUTOSCALER_KEYS


@pytest.fixture
def says(kplay):
    def run(*args, code=0):
        ran = kplay(*args)
        assert ran.code == code, ran
        return ran.text

    return run


@pytest.fixture(scope="module")
def node(lab):
    with lab.temporary_nodes("debian") as (node,):
        yield node


def annotations(lab, node):
    return lab.get("node", node.name)["metadata"].get("annotations", {})


def test_the_printed_role_is_enough(lab, says, node, tmp_path):
    name = unique("least")
    tasks = [{"copy": {"dest": "/etc/least", "content": "enough"}}]
    (tmp_path / "play.yml").write_text(json.dumps([{"hosts": "all", "gather_facts": False, "tasks": tasks}]))
    with created(lab, *yaml.safe_load_all(says("manifest", "rbac", "-n", name))):
        config = json.loads(lab.kubeconfig.read_text())
        config["users"][0]["user"] = {"token": lab.kubectl("create", "token", "kplay", "-n", name).strip()}
        (tmp_path / "config").write_text(json.dumps(config))
        flags = ("--kubeconfig", tmp_path / "config", "-n", name)
        said = says("doctor", "-l", node.name, *flags) + says(
            "run", tmp_path / "play.yml", "-l", node.name, *flags
        )
        said += says("clean", "--dry-run", *flags)
        assert lab.get("jobs,pods", "-n", name)["items"] == []
    assert f"as system:serviceaccount:{name}:kplay" in said
    assert "warning" not in said.lower()
    assert node.sh("cat /etc/least") == "enough"


def test_doctor_names_what_is_missing_and_each_bad_node_and_changes_nothing(lab, says, node):
    name = unique("doctor")
    ghost = {"apiVersion": "v1", "kind": "Node", "metadata": {"name": name}}
    role = yaml.safe_load_all(says("manifest", "rbac", "-n", name, "--user", name, "--feature", "run"))
    files = "find /etc /root /var/lib/kplay /run/kplay -printf '%p %C@\\n'"
    before = annotations(lab, node), node.sh(files, check=False)
    with created(lab, ghost, *role):
        said = says("doctor", "-l", f"{node.name},{name}", "-n", name, "--as", name, code=4)
    assert f"ok       {node.name}: the agent runs on Debian" in said
    assert f"failed   {name}: the node has no kubelet" in said
    assert "you may not patch nodes; create events in the namespace `default`" in said
    assert (annotations(lab, node), node.sh(files, check=False)) == before
    assert "may not list nodes" in says("doctor", "--as", "nobody", code=1)


def test_clean_removes_what_a_dead_run_left_but_no_mark_of_others(lab, says, node):
    run = RunIdentity(unique("dead"), "erin", "play.yml")
    job = build_job(run.id, node.name, "segment", run, JobSettings(image="localhost:1/absent:1"))
    job["metadata"]["namespace"] = run.id
    claim = ProtectingRun(run.id, run.user, int(time.time()) - 600, [AUTOSCALER])
    with created(lab, names.namespace_object(run.id), job):
        wait_for("the pull to fail", lambda: "ImagePull" in lab.kubectl("get", "pods", "-n", run.id))
        assert "would remove 1 Job, 1 pod\n" in says("clean", "-n", run.id, "--run", run.id, "--dry-run")
        lab.kubectl(
            "annotate",
            "node",
            node.name,
            f"{PROTECTING_RUN}={claim}",
            *(f"{key}=true" for key in AUTOSCALER_KEYS),
        )
        assert f"run {run.id} by erin: removed 1 Job, 1 pod, 1 node mark" in says("clean", "-n", run.id)
        wait_for("the pod to go", lambda: not lab.get("jobs,pods", "-n", run.id)["items"])
    assert {PROTECTING_RUN, *AUTOSCALER_KEYS} & annotations(lab, node).keys() == {KARPENTER}
    lab.kubectl("annotate", "node", node.name, f"{KARPENTER}-")


def test_clean_spares_a_live_run_even_while_it_has_no_pod_unless_forced(lab, says, node, monkeypatch):
    monkeypatch.setattr("runner.kube.nodes.scale_down_protection.HEARTBEAT_SECONDS", 0.3)

    async def scenario():
        async with running(lab, check=False) as run:

            async def clean(*flags):
                return await asyncio.to_thread(says, "clean", "--run", run.identity.id, *flags)

            async def reported():
                claim = ProtectingRun.read((await run.cluster.node(node.name)).annotations)
                return claim and claim.seen

            connection = await run.open(node.name)
            assert "left alone" in await clean()
            assert not (await connection.call(PING)).failed
            await connection.close(CloseReason.REBOOT)
            await until(lambda: asyncio.to_thread(lambda: not run.objects()))
            stale = ProtectingRun(run.identity.id, "tester", 0, list(AUTOSCALER_KEYS))
            await run.cluster.patch_node(
                node.name, {"metadata": {"annotations": {PROTECTING_RUN: str(stale)}}}
            )
            await until(reported)
            assert "left alone, since it reported" in await clean()
            assert "removed 1 node mark" in await clean("--force")
            assert not {PROTECTING_RUN, *AUTOSCALER_KEYS} & annotations(lab, node).keys()

    asyncio.run(scenario())
