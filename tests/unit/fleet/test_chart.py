"""The Helm chart, as the real `helm` renders it."""

import subprocess
import sys
import tomllib
from copy import deepcopy

import pytest
import yaml

from runner.cli import kplay
from runner.kube.rbac import FEATURES
from tests.support.controllers import CHART, ROOT, helm, pod_of, rendered

FILES = {
    "site.yml": "- hosts: all\n  tasks:\n    - debug: {msg: '{{ greeting }}'}\n",
    "a/b": "\ttabs, a trailing space \r\nand no end",
    "a_b": "  indented\n\n\n",
    "y": "no",
    "files/größe 1.txt": "",
    "zz/last.sh": "#!/bin/sh\n---\n\n",
}


def watch(**entry):
    return {"watches": {"site": {"playbooks": ["site.yml"]} | entry}}


def by_kind(objects):
    return {each["kind"]: each for each in objects}


def parsed(workload):
    """The container's arguments, as kplay reads them after the kubelet."""
    name, *args = (each.replace("$$", "$") for each in pod_of(workload)["spec"]["containers"][0]["args"])
    return kplay.get_command(None, name).make_context(name, args).params


def grants(objects):
    """All that the roles allow, where a binding gives them to a service account of the same output."""
    accounts = [
        {"kind": each["kind"], **{key: each["metadata"][key] for key in ("name", "namespace")}}
        for each in objects
        if each["kind"] == "ServiceAccount"
    ]
    bound = {
        (each["roleRef"]["kind"], each["roleRef"]["name"], each["metadata"].get("namespace"))
        for each in objects
        if each.get("subjects") == accounts
    }
    return {
        (role["metadata"].get("namespace"), group, resource, verb)
        for role in objects
        if (role["kind"], role["metadata"]["name"], role["metadata"].get("namespace")) in bound
        for rule in role["rules"]
        for group in rule["apiGroups"]
        for resource in rule["resources"]
        for verb in rule["verbs"]
    }


def test_the_charts_permissions_and_version_are_up_to_date():
    printed = subprocess.check_output([sys.executable, ROOT / "deploy/permissions.py"], text=True)
    assert (CHART / "permissions.yaml").read_text() == printed, "run `make chart`"
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    chart = yaml.safe_load((CHART / "Chart.yaml").read_text())
    assert chart["version"] == chart["appVersion"] == version


@pytest.mark.parametrize(
    ("namespace", "entry", "features"),
    [
        ("ops", {}, ["marks", "rollouts"]),
        ("default", {"features": list(FEATURES)}, list(FEATURES)),
        ("ops", {"features": [], "git": {"url": "https://example.com/a.git"}}, ["git"]),
        ("ops", {"features": ["marks"], "check": True}, ["run"]),
    ],
)
def test_the_roles_are_those_of_manifest_rbac(offline, namespace, entry, features):
    printed = offline("manifest", "rbac", "-n", namespace, *(f"--feature={each}" for each in features))
    expected = grants(list(yaml.safe_load_all(printed.out)))
    assert (namespace, "", "pods/exec", "create") in expected
    assert grants(rendered(watch(**entry), namespace)) == expected


def apart_from_content(workload):
    """All of its spec, but for how the playbook reaches the pod, and for the defaults of Kubernetes."""
    workload = deepcopy(workload)
    pod = pod_of(workload)
    del pod["metadata"]["annotations"]["kplay.io/content"], pod["spec"]["volumes"]
    pod["metadata"]["labels"].pop("app.kubernetes.io/part-of", None)  # Helm's release.
    for container in pod["spec"]["initContainers"] + pod["spec"]["containers"]:
        for field in ("command", "args", "workingDir", "volumeMounts"):
            container.pop(field, None)
        container.setdefault("imagePullPolicy", "IfNotPresent")
        container["env"] = {each["name"]: each for each in container.get("env", ())}
    if workload["kind"] == "CronJob":
        workload["spec"].setdefault("suspend", False)
    return workload["spec"]


@pytest.mark.parametrize(
    ("kind", "flags", "entry"),
    [
        ("watch", [], {"metricsPort": 0}),
        (
            "watch",
            ["--replicas=2", "--metrics-port=9464", "--startup-taint=new"],
            {"replicas": 2, "startupTaint": "new"},
        ),
        ("cronjob", ["--schedule=@daily"], {"schedule": "@daily"}),
        (
            "cronjob",
            ["--schedule=@daily", "--time-zone=UTC", "--deadline=14d", "--starting-deadline=1.5m"],
            {"schedule": "@daily", "timeZone": "UTC"}
            | {"activeDeadlineSeconds": 14 * 86400, "startingDeadlineSeconds": 90},
        ),
    ],
)
def test_the_chart_and_manifest_make_the_same_controller(offline, kind, flags, entry):
    offline.write("site.yml", play := "- {hosts: all, tasks: [drain: ]}")
    flags = [*flags, "--controller-image=kplay:1", "--name=kplay-site", "--namespace=ops"]
    printed = list(yaml.safe_load_all(offline("manifest", kind, "site.yml", *flags).out))
    section, workload = {"watch": ("watches", "Deployment"), "cronjob": ("cronJobs", "CronJob")}[kind]
    site = {"playbooks": ["site.yml"], "files": {"site.yml": play}} | entry
    charted = rendered({"image": {"repository": "kplay", "tag": "1"}, section: {"site": site}}, "ops")

    ours, theirs = (by_kind(objects)[workload] for objects in (printed, charted))
    assert apart_from_content(ours) == apart_from_content(theirs)
    assert grants(printed) == grants(charted)
    for flag in ("namespace", "leader_elect", "metrics_port", "startup_taint"):
        assert parsed(ours).get(flag) == parsed(theirs).get(flag)
    if "replicas" in entry:
        assert [parsed(ours)[flag] for flag in ("leader_elect", "metrics_port")] == ["kplay-site", 9464]


def test_a_controller_that_only_reboots_may_label_its_node_and_delete_its_pod(offline):
    offline.write("site.yml", "- {hosts: all, tasks: [reboot: ]}")
    printed = offline("manifest", "watch", "site.yml", "--controller-image=kplay:1", "-n", "ops")
    needed = {(None, "", "nodes", "patch"), ("ops", "", "pods", "delete")}
    assert needed <= grants(list(yaml.safe_load_all(printed.out)))


def test_the_prometheus_operator_gets_the_rules_and_finds_the_pods():
    objects = by_kind(
        rendered(watch() | {"podMonitor": {"enabled": True}, "prometheusRule": {"enabled": True}})
    )
    assert objects["PrometheusRule"]["spec"] == yaml.safe_load((CHART / "alerts.yml").read_text())
    selector = objects["PodMonitor"]["spec"]["selector"]["matchLabels"]
    assert selector.items() <= pod_of(objects["Deployment"])["metadata"]["labels"].items()


def test_files_arrive_exactly_and_a_change_rolls_the_pod():
    objects = by_kind(rendered(watch(files=FILES)))
    pod = pod_of(objects["Deployment"])
    [items] = [each["configMap"]["items"] for each in pod["spec"]["volumes"] if "configMap" in each]
    assert {item["path"]: objects["ConfigMap"]["data"][item["key"]] for item in items} == FILES
    assert [item["path"] for item in items if item.get("mode") == 0o755] == ["zz/last.sh"]
    edited = by_kind(rendered(watch(files=FILES | {"y": "yes"})))
    assert pod_of(edited["Deployment"])["metadata"] != pod["metadata"]


def test_entries_start_from_the_defaults_and_do_not_affect_each_other():
    variables = {"price": "$(HOME) $$ <b> é", "size": 10_000_000, "list": [True, None]}
    values = {
        "defaults": {"limit": "pool=a", "diff": True, "vars": {"shared": 1}, "playbooks": ["sysctl"]},
        "watches": {"a": {"vars": variables, "diff": False, "interval": "1h", "args": ["-f", "2"]}, "b": {}},
        "cronJobs": {"c": {"schedule": "@daily", "limit": ""}},
    }
    workloads = {each["metadata"]["name"]: each for each in rendered(values) if "spec" in each}
    a, b, c = (parsed(workloads[f"kplay-{name}"]) for name in "abc")
    assert (a["limit"], a["diff"], a["interval"], a["forks"]) == ("pool=a", False, 3600, 2)
    assert yaml.safe_load(*a["extra_vars"]) == {"shared": 1} | variables
    assert (b["extra_vars"], b["diff"], b["interval"]) == (('{"shared":1}',), True, None)
    assert (c["playbooks"], c["limit"], c["namespace"]) == (("sysctl",), None, "kplay")


def test_a_time_of_a_million_seconds_or_more_reaches_kplay():
    fortnight = 14 * 86400
    git = {"url": "https://example.com/a.git", "interval": fortnight}
    flags = parsed(by_kind(rendered(watch(interval=fortnight, wavePause=fortnight, git=git)))["Deployment"])
    assert [flags[name] for name in ("interval", "wave_pause", "git_interval")] == [fortnight] * 3


def test_secrets_are_only_named():
    git = {"url": "ssh://git@example.com/a.git", "secret": "deploy-key"}
    objects = by_kind(rendered(watch(git=git, secrets=["vault"])))
    volumes = pod_of(objects["Deployment"])["spec"]["volumes"]
    assert [each["secret"]["secretName"] for each in volumes if "secret" in each] == ["deploy-key", "vault"]
    assert not objects.keys() & {"Secret", "ConfigMap"}


@pytest.mark.parametrize(
    ("values", "complaint"),
    [
        (watch() | {"image": {}}, "image.repository is empty"),
        (watch(limits="a"), "'limits' not allowed"),
        (watch(playbooks=[]), "watches.site.playbooks is empty"),
        (watch(schedule="@daily"), "watches.site.schedule is only for a CronJob"),
        (watch(features=["drain"]), "`drain` is none of"),
        (watch(files={"site.yml": [{"hosts": "all"}]}), "want string"),
        (watch(files={"../site.yml": ""}), "not a plain relative path"),
        (watch(files={"a": ""}, git={"url": "https://example.com/a"}), "both `files` and `git.url`"),
        (watch(git={"ref": "main"}), "has no `url`"),
        (watch(git={"url": "https://ada:hush@example.com/a"}), "holds a password"),
        (watch() | {"cronJobs": {"site": {"playbooks": ["a"], "schedule": "@daily"}}}, "has this name too"),
        ({"cronJobs": {"site": {"playbooks": ["a"]}}}, "cronJobs.site.schedule is empty"),
        ({"watches": {"My_Site": {}}}, "cannot name a controller"),
    ],
)
def test_bad_values_are_refused(values, complaint):
    done = helm("template", "kplay", CHART, values={"image": {"repository": "kplay"}} | values)
    assert done.returncode and complaint in done.stderr and "hush" not in done.stderr, done.stderr
