"""The registry-mirror playbook, against the containerd that kplay itself arrives through."""

import json
import re
import tomllib
from functools import partial

import pytest

from tests.lab.settings import BUSYBOX_IMAGE
from tests.lab.system import wait_for
from tests.support.command import changes, limit
from tests.support.node_pools import play

CONFIG = "/etc/containerd/config.toml"
CRI = 'plugins."io.containerd.grpc.v1.cri"'
REGISTRY = f"[{CRI}.registry]"
TWO_FOLDERS = f'{REGISTRY}\nconfig_path = "/etc/containerd/certs.d:/etc/docker/certs.d"\n'
EKS = """\
version = 3
[plugins."io.containerd.cri.v1.images"]
discard_unpacked_layers = true
pinned_images.sandbox = "lab.invalid/busybox:1"
registry.config_path = "/etc/containerd/certs.d:/etc/docker/certs.d"
[plugins."io.containerd.cri.v1.runtime"]
restrict_oom_score_adj = true
disable_apparmor = true
"""
GKE = f"""\
[metrics]
 address = ""  # Its tables are scattered.
[{CRI}.registry.mirrors."localhost:5001"]
  endpoint = ["http://127.0.0.1:5008", "http://127.0.0.1:5009"]
"""
UNVERSIONED = f"""\
[plugins."io.containerd.cri.v1.images".pinned_images]
sandbox = "{BUSYBOX_IMAGE}"
[plugins."io.containerd.cri.v1.runtime"]
restrict_oom_score_adj = true
disable_apparmor = true
"""
MIRROR = ("-e", "registry_mirror_registry=localhost:5001 registry_mirror_url=http://127.0.0.1:5002")


def runtime_pid(node):
    """The oldest: a child that containerd has just forked has its name too."""
    return node.sh("pgrep --oldest -x containerd")


def asked_mirrors(lab, *nodes):
    """Where each node's containerd turns first for an image of localhost:5001. Nothing listens there."""
    for node in nodes:
        pinned = f'{{"spec": {{"nodeName": "{node.name}", "hostNetwork": true}}}}'
        lab.kubectl("run", node.name, "--image=localhost:5001/app", f"--overrides={pinned}")

    def asked(node):
        message = "jsonpath={.status.containerStatuses[0].state.waiting.message}"
        return re.search(r"://([^/]+)/v2/app", lab.kubectl("get", "pod", node.name, "-o", message))

    return [wait_for("the pull to fail", partial(asked, node))[1] for node in nodes]


def configure(node, more):
    node.sh(f"cat >> {CONFIG}; systemctl restart containerd", input=more)


def state(node):
    return node.sh("find /etc/containerd -type f -exec cksum {} +"), runtime_pid(node)


def test_node_components_tells_a_runtime_from_the_child_that_it_has_just_forked(kplay, new_node):
    node = new_node()
    node.sh("cp /bin/sh /srv/containerd; systemd-run --unit forks /srv/containerd -c '(sleep 600; :) & wait'")
    wait_for("the fork", lambda: node.sh("pgrep -c -f '^/srv/containerd'", check=False) == "2\n")
    node.sh("rm /srv/containerd")
    tasks = [
        {"node_components": {}, "register": "found"},
        {"copy": {"content": "{{ found | to_json }}", "dest": "/srv/found"}},
    ]

    changes(kplay.play(play(*tasks), *limit(node)))

    found = json.loads(node.sh("cat /srv/found"))
    assert [(each["unit"], each["program"]) for each in found["runtimes"] + found["kubelets"]] == [
        ("containerd.service", "/usr/bin/containerd"),
        ("forks.service", "/srv/containerd"),
        ("kubelet.service", "/opt/lab/kubelet"),
    ]
    assert found["runtimes"][1]["arguments"] == ["-c", "(sleep 600; :) & wait"]


@pytest.mark.timeout(900)  # It may be the first to need the forky root, and build it.
def test_containerd_restarts_once_and_then_asks_the_mirror(kplay, lab, new_nodes):
    kplay.shorten(unit_settle=1)
    *plain, prepared = nodes = new_nodes("debian", "forky", "debian")
    configure(prepared, f'{REGISTRY}\n  config_path = "/srv/hosts"\n')
    run = ("run", "registry-mirror", *limit(*nodes), *MIRROR)
    before = [runtime_pid(node) for node in nodes]

    predicted = changes(kplay(*run, "--check"))
    applied = kplay(*run, "--verify")
    assert changes(applied) == predicted and "Warning:" not in applied.out

    after = [runtime_pid(node) for node in nodes]
    assert [old != new for old, new in zip(before, after, strict=True)] == [True, True, False]
    assert "127.0.0.1:5002" in prepared.sh("cat /srv/hosts/localhost:5001/hosts.toml")

    moved = "registry_mirror_url=http://127.0.0.1:5003"
    prepared.sh(f"touch -d '1 minute' {CONFIG}")
    again = kplay(*run, "-e", moved)
    assert set(changes(again).values()) == {1} and "has changed since containerd started" in again.out
    assert [runtime_pid(node) for node in nodes] == after
    assert asked_mirrors(lab, *plain) == ["127.0.0.1:5003"] * 2


@pytest.mark.timeout(900)  # It may be the first to need the forky root, and build it.
def test_the_configurations_that_vendors_and_people_write(kplay, lab, new_nodes):
    kplay.shorten(unit_settle=1)
    *served, importer = nodes = new_nodes("forky", "forky", "forky", "forky", "debian", "debian")
    eks, two_folders, gke, unversioned, dumped = served
    eks.sh(f": > {CONFIG}")
    configure(eks, EKS)
    configure(two_folders, TWO_FOLDERS)
    configure(gke, GKE)
    unversioned.sh(f": > {CONFIG}")
    configure(unversioned, UNVERSIONED)
    dumped.sh(
        f"cd /srv && containerd config dump > dump && grep -q '^imports.*{CONFIG}' dump && cp dump {CONFIG}"
    )
    importer.sh(f"cp {CONFIG} /etc/more.toml; sed -i '1a imports = [\"../more.toml\"]' {CONFIG}")
    for node in eks, two_folders:
        node.sh("touch /usr/bin/nodeadm")
    untouched = state(importer), eks.sh(f"cat {CONFIG}"), runtime_pid(eks)
    inline = gke.sh(f"cat {CONFIG}")

    ran = kplay("run", "registry-mirror", *limit(*nodes), *MIRROR)

    assert [ran.recap[node.name]["failed"] for node in nodes] == [0, 0, 0, 0, 0, 1], ran.text
    assert "If a file that it imports" in ran.out and ran.out.count("anew at each boot") == 1
    assert (state(importer), eks.sh(f"cat {CONFIG}"), runtime_pid(eks)) == untouched
    assert asked_mirrors(lab, *served) == ["127.0.0.1:5002"] * 5
    assert set(changes(kplay("run", "registry-mirror", *limit(*served), *MIRROR)).values()) == {0}

    def inline_with(*urls):
        return tomllib.loads(
            inline.replace("endpoint = [", "endpoint = [" + "".join(f'"{url}",' for url in urls))
        )

    run = ("run", "registry-mirror", *limit(gke))
    assert tomllib.loads(gke.sh(f"cat {CONFIG}")) == inline_with("http://127.0.0.1:5002")
    changes(kplay(*run, *MIRROR, "-e", "registry_mirror_url=http://127.0.0.1:5003/cache"))
    assert tomllib.loads(gke.sh(f"cat {CONFIG}")) == inline_with("http://127.0.0.1:5003/cache/v2")
    changes(kplay(*run, "-e", '{"registry_mirror_absent": ["localhost:5001"]}'))
    assert gke.sh(f"cat {CONFIG}") == inline


def test_a_generated_configuration_is_followed_and_never_edited(kplay, new_node):
    """The real containerd, in k3s's unit and with k3s's paths."""
    node, folder = new_node(), "/var/lib/rancher/k3s/agent/etc/containerd"
    theirs = f"{folder}/certs.d/quay.io/hosts.toml"
    node.sh(f"install -D /dev/stdin {theirs}", input="# File generated by k3s. DO NOT EDIT.\n")
    node.sh(
        f"cat {CONFIG} - > {folder}/config.toml", input=f'{REGISTRY}\n  config_path = "{folder}/certs.d"\n'
    )
    unit = "--unit k3s -p Type=notify -p Delegate=yes -p KillMode=process"
    node.sh(f"systemctl stop containerd; systemd-run {unit} containerd -c {folder}/config.toml")
    node.sh("systemctl restart kubelet")
    files = f"cat {CONFIG} {folder}/config.toml {theirs}"
    before = node.sh(files), runtime_pid(node)
    run = ("run", "registry-mirror", *limit(node), *MIRROR)

    changes(kplay(*run))
    refused = kplay(*run, "-e", "registry_mirror_registry=quay.io")

    hosts = tomllib.loads(node.sh(f"cat {folder}/certs.d/localhost:5001/hosts.toml"))
    assert hosts == {"host": {"http://127.0.0.1:5002": {"capabilities": ["pull", "resolve"]}}}
    assert refused.code == 2 and "/etc/rancher/k3s/registries.yaml" in refused.out, refused.text
    assert (node.sh(files), runtime_pid(node)) == before
