"""A controller from the chart or from `manifest` drains the node that it runs on, from another."""

import json

import pytest
import yaml

from tests.support.controllers import IMAGE, pod_of
from tests.support.fleet import record
from tests.support.node_pools import POOL, play, pool_of

NOTE = {"shell": "echo {{ lookup('env', 'KPLAY_OWN_NODE') }} >> /run/{{ log }}"}
CYCLE = play({"drain": {}}, NOTE, {"uncordon": {}}, serial=1)


@pytest.fixture(scope="module")
def pool(lab, controller_image):
    with pool_of(lab, "debian", "debian") as pool:
        lab.load_image(controller_image, *pool.nodes)
        yield pool


def entry(pool, name, **values):
    content = {"playbooks": [f"{name}.yml"], "files": {f"{name}.yml": CYCLE}, "vars": {"log": name}}
    return content | {"limit": pool.selector, "tolerations": [{"key": POOL, "operator": "Exists"}]} | values


@pytest.fixture(params=["chart", "manifest"])
def install(request, lab, kplay, pool, chart):
    """Starts a controller that cycles the pool, in the chart's namespace. Returns its playbook's name."""
    applied = []

    def from_chart(kind, name):
        values = {"schedule": "@yearly", "suspend": True} if kind == "cronjob" else {"metricsPort": 0}
        section = "cronJobs" if kind == "cronjob" else "watches"
        chart.install({section: {name: entry(pool, name, **values)}}, on=pool.nodes)

    def from_manifest(kind, name):
        flags = ["--controller-image", IMAGE, "--name", f"kplay-{name}", "-n", chart.namespace]
        flags += ["--no-namespace", "-l", pool.selector, "-e", f"log={name}"]
        flags += ["--schedule=@yearly"] * (kind == "cronjob")
        ran = kplay("manifest", kind, kplay.write(f"{name}.yml", CYCLE), *flags)
        assert ran.code == 0, ran
        *_, workload = objects = list(yaml.safe_load_all(ran.out))
        if kind == "cronjob":
            workload["spec"]["suspend"] = True
        pod = pod_of(workload)["spec"]
        pod |= {"hostNetwork": True, "tolerations": [{"key": POOL, "operator": "Exists"}]}
        pod["nodeSelector"][POOL] = pool.name
        applied.append(yaml.safe_dump_all(objects))
        lab.kubectl("apply", "-f", "-", input=applied[-1])

    def start(kind):
        name = f"{request.param}-{kind}"
        (from_chart if request.param == "chart" else from_manifest)(kind, name)
        return name

    yield start
    for manifest in applied:
        lab.kubectl("delete", "--wait=false", "-f", "-", input=manifest)


def assert_each_was_done_once_by_the_other(pool, name):
    assert [node.sh(f"cat /run/{name}").split() for node in pool.nodes] == [
        [node.name] for node in reversed(pool.nodes)
    ]
    assert not pool.cordoned()
    for node in pool.nodes:
        metadata = pool.node_object(node)["metadata"]
        marks = [*metadata["labels"], *metadata["annotations"]]
        assert not [key for key in marks if "leaving" in key or key == f"deferred.kplay.io/{name}"]


def test_a_cronjob_moves_and_its_job_succeeds(pool, chart, install):
    name = install("cronjob")
    chart.kubectl("create", "job", "now", f"--from=cronjob/kplay-{name}")

    def conditions():
        status = json.loads(chart.kubectl("get", "job", "now", "-o", "json"))["status"]
        return {each["type"] for each in status.get("conditions", ())} & {"Complete", "Failed"}

    chart.wait_for(conditions, 240)
    logs = chart.logs(name)
    assert conditions() == {"Complete"} and "leaving this node" in logs, logs
    assert_each_was_done_once_by_the_other(pool, name)


def test_a_watch_moves_once(lab, pool, chart, install):
    name = install("watch")
    chart.wait_for(lambda: all(record(lab, node, name) for node in pool.nodes), 240)
    chart.wait_for(lambda: "taking over" in (logs := chart.logs(name)) and "PLAY RECAP" in logs)
    assert "deferred" not in chart.logs(name)
    assert_each_was_done_once_by_the_other(pool, name)
