"""The lab is what docs/lab.md says it is."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.lab.settings import FAMILIES, SOURCE
from tests.lab.system import LabError, identify, wait_for

PROBE = """
import bz2, ctypes, hashlib, json, lzma, os, pathlib, ssl, sys, urllib.request, zlib
account = pathlib.Path("/var/run/secrets/kubernetes.io/serviceaccount")
request = urllib.request.Request(
    "https://{KUBERNETES_SERVICE_HOST}:{KUBERNETES_SERVICE_PORT}/api".format_map(os.environ),
    headers={"Authorization": "Bearer " + (account / "token").read_text()},
)
answer = urllib.request.urlopen(request, context=ssl.create_default_context(cafile=account / "ca.crt"))
print(json.dumps({"python": sys.version_info[:2], "env": list(os.environ), "api": json.load(answer)["kind"]}))
"""


@pytest.mark.parametrize(
    ("family", "distribution", "programs"),
    [
        ("debian", "debian", ["apt-get", "dpkg"]),
        ("redhat", "rocky", ["dnf", "rpm"]),
        ("suse", "opensuse-leap", ["zypper", "rpm"]),
    ],
)
def test_a_node_has_its_own_package_manager_and_no_python_or_sudo(lab, family, distribution, programs):
    node = lab.node(f"{family}-1")
    candidates = "apt-get dpkg dnf zypper rpm python python3 python3.11 sudo"
    found = node.sh(f"for name in {candidates}; do command -v $name > /dev/null && echo $name; done; true")
    assert found.split() == programs
    assert node.sh(". /etc/os-release; echo $ID") == f"{distribution}\n"


@pytest.mark.parametrize("family", FAMILIES)
def test_a_package_installs_with_its_dependency(scratch_nodes, family):
    install = {
        "debian": "apt-get update && apt-get install -y",
        "redhat": "dnf install -y",
        "suse": "zypper -n install",
    }
    node = scratch_nodes(family)
    node.sh(f"{install[family]} lab-needs-hello")
    try:
        assert node.sh("lab-needs-hello") == "hello 2.0\n"
    finally:
        node.sh(f"{'dpkg --purge' if family == 'debian' else 'rpm -e'} lab-needs-hello lab-hello")


def test_a_pod_has_a_whole_python_and_reaches_the_api_server(lab, scratch_nodes):
    node = scratch_nodes("debian").name
    placement = json.dumps({"spec": {"nodeName": node, "hostNetwork": True}})
    options = (f"--image={lab.image}", "--restart=Never", f"--overrides={placement}")
    lab.kubectl("run", f"probe-{node}", *options, "--", "python3", "-c", PROBE)
    wait_for("the pod", lambda: lab.get("pod", f"probe-{node}")["status"]["phase"] in ("Succeeded", "Failed"))
    seen = json.loads(lab.kubectl("logs", f"probe-{node}"))
    assert seen["python"] == [3, 13]
    assert {"LANG", "GPG_KEY", "PYTHON_VERSION"} <= set(seen["env"])
    assert seen["api"] == "APIVersions"
    assert not list(lab.image_root.rglob("*.pyc"))


def test_a_client_certificate_is_accepted_and_held_to_rbac(lab, tmp_path):
    certificate, key = lab.client_certificate(tmp_path, "visitor")
    identity = ("--user=none", f"--client-certificate={certificate}", f"--client-key={key}")
    config = json.loads(lab.kubeconfig.read_text())
    config["users"].append({"name": "none", "user": {}})
    (tmp_path / "config").write_text(json.dumps(config))
    with pytest.raises(LabError, match='User "visitor" cannot list resource "nodes"'):
        lab.kubectl(f"--kubeconfig={tmp_path / 'config'}", *identity, "get", "nodes")


def test_a_node_keeps_its_labels_and_disk_over_a_reboot_and_leaves_nothing_when_removed(lab, new_node):
    node = new_node(labels={"node-role.kubernetes.io/lab-test": ""}, taints=["dedicated=db:NoSchedule"])
    first = lab.get("node", node.name)
    assert "node-role.kubernetes.io/lab-test" in first["metadata"]["labels"]
    assert first["spec"]["taints"] == [{"key": "dedicated", "value": "db", "effect": "NoSchedule"}]

    node.sh("echo kept > /etc/note; systemctl reboot", check=False)
    wait_for("a new boot ID", lambda: boot_id(lab.get("node", node.name)) != boot_id(first))
    assert node.sh("cat /etc/note") == "kept\n"

    cgroups = Path(node.exec_argv[0]).with_name("cgroups").read_text().split()
    created = {Path(cgroup).stat().st_ino for cgroup in cgroups}
    node.remove()
    assert not lab.kubectl("get", "node", node.name, "--ignore-not-found")
    # By inode, since another process's new node may take the same paths at once.
    assert not created & {Path(cgroup).stat().st_ino for cgroup in cgroups if Path(cgroup).exists()}


def test_a_command_that_a_shutdown_pauses_does_not_hold_the_node_up(new_node):
    node = new_node()
    with subprocess.Popen([*node.exec_argv, "sh", "-c", "kill -STOP $$"]) as command:
        wait_for("the command", lambda: node.sh("pgrep --runstates T", check=False))
        node.sh("kill -CONT $(pgrep --runstates T)")
        try:
            assert command.wait(60) == 0
        finally:
            command.kill()


def test_the_node_of_a_dead_process_is_removed(lab):
    lab.node("redhat-1")  # only the lab proper has nodes that come and go
    script = "from tests.lab.native import NativeLab; print(NativeLab().add_node().name)"
    name = subprocess.check_output([sys.executable, "-c", script], cwd=SOURCE.parents[1], text=True).strip()
    lab.remove_abandoned_nodes()
    with pytest.raises(LabError, match=f"no node named {name}"):
        lab.node(name)


def boot_id(node):
    return node["status"]["nodeInfo"]["bootID"]


@pytest.mark.parametrize("process", ["self", "1"])
def test_a_container_node_lacks_the_capability_to_set_the_machines_clock(lab, process):
    cap_sys_time = 1 << 25
    bounding_set = lab.node("debian-1").sh(f"sed -n 's/^CapBnd://p' /proc/{process}/status")
    assert not int(bounding_set, 16) & cap_sys_time


def test_a_process_is_alive_until_its_last_thread_has_ended():
    script = "import ctypes, os, threading; threading.Thread(target=os.read, args=(0, 1)).start(); "
    script += "ctypes.CDLL(None).pthread_exit(None)"
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE) as process:
        status = Path(f"/proc/{process.pid}/status")
        wait_for("the first thread to end", lambda: "zombie" in status.read_text())
        assert identify(process.pid)

        process.kill()
        wait_for("the process to count as ended", lambda: not identify(process.pid))
