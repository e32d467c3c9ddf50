"""reboot, wait_for_connection and the os-update playbook, on real nodes."""

import json

import pytest

from tests.lab.system import wait_for
from tests.support.local_agents import waiting_for
from tests.support.node_pools import boot_id, expect, play, pool_of

BOOTS = "/var/lib/boots"
COUNT_BOOTS = f"""
cat > /etc/systemd/system/count-boots.service <<END
[Service]
Type=oneshot
ExecStart=/bin/sh -c 'echo boot >> {BOOTS}'
[Install]
WantedBy=multi-user.target
END
systemctl enable count-boots
"""


@pytest.fixture(scope="module")
def nodes(lab):
    with pool_of(lab, "debian", "redhat", "suse") as pool:
        yield pool


@pytest.fixture
def pool(nodes):
    yield nodes
    nodes.reset()


def test_os_update_stops_at_a_bad_node_then_upgrades_every_family(kplay, pool):
    debian, redhat, suse = pool.nodes
    ready_late = {
        "readinessProbe": {"exec": {"command": ["true"]}, "initialDelaySeconds": 2, "periodSeconds": 1}
    }
    pool.create(pool.workload("ReplicaSet", "web", suse, container=ready_late))
    boots = [boot_id(node) for node in pool.nodes]
    hook = "/etc/apt/apt.conf.d/99test"

    def versions():
        return [node.sh("lab-stale").split()[1] for node in pool.nodes]

    debian.sh(f"cat > {hook}", input='DPkg::Pre-Invoke {"false";};')
    ran = kplay("run", "os-update", "-l", pool.selector)
    assert ran.code == 2 and f"uncordon {debian.name}" in ran.out, ran
    assert versions() == ["1.0"] * 3 and pool.cordoned() == [debian.name]

    debian.sh(f"cat > {hook}", input='DPkg::Post-Invoke {"touch /run/reboot-required";};')
    pool.wait_for_pods("Ready")
    (evicted,) = pool.pods()
    ran = kplay("run", "os-update", "-l", pool.selector, *pool.least_role)
    (successor,) = pool.pods().values()
    assert ran.code == 0 and "To release it" not in ran.out, ran
    assert successor["metadata"]["name"] != evicted and successor["status"]["containerStatuses"][0]["ready"]
    assert versions() == ["2.0"] * 3 and not pool.cordoned()
    assert [boot_id(node) != old for node, old in zip(pool.nodes, boots, strict=True)] == [True, False, False]

    redhat.sh("touch /run/reboot-required")
    ran = kplay("run", "os-update", "-l", pool.selector)
    assert ran.code == 0 and not any(counts["changed"] for counts in ran.recap.values()), ran
    assert "os_update_catch_up=true" in ran.out and list(pool.pods()) == [successor["metadata"]["name"]]

    ran = kplay("run", "os-update", "-l", redhat.name, "--check", "-e", "os_update_catch_up=true")
    assert ran.code == 0 and ran.recap[redhat.name]["changed"] == 3, ran  # Drain, reboot, uncordon.
    assert boot_id(redhat) == boots[1] and not pool.cordoned()


def test_a_reboot_waits_for_the_package_manager_and_keeps_the_runs_state(kplay, pool):
    node = pool.nodes[0]
    node.sh(COUNT_BOOTS + "apt-get update")
    install = f"systemd-run apt-get install -y lab-slow; {waiting_for('/var/lib/lab-slow')}"
    gate = "touch /run/back; test -e /run/go"
    kplay.write(
        "play.yml",
        play(
            {"shell": install + "; echo kept", "register": "earlier", "notify": "late"},
            {
                "reboot": {
                    "test_command": gate,
                    "msg": "it's $HOME",
                    "boot_time_command": f"cat {BOOTS} || :",
                },
                "register": "reboot",
            },
            expect("reboot.rebooted", "reboot is changed", "reboot.elapsed > 0"),
            handlers=[{"name": "late", "shell": "echo {{ earlier.stdout }} > /run/handled"}],
        ),
    )
    process = kplay.start("run", "play.yml", "-l", node.name)
    holder = wait_for(
        "the hold to pass to a lease", lambda: node.sh("cat /var/lib/kplay/lease.json", check=False)
    )
    wait_for("`test_command`", lambda: node.sh("ls /run/back", check=False), 120, interval=0.5)
    node.sh("touch /run/go")
    ran = kplay.finish(process)
    assert ran.code == 0 and json.loads(holder)["playbook"] == "play", ran
    assert node.sh(f"cat /var/lib/lab-slow {BOOTS} /run/handled").split() == ["finished", "boot", "kept"]


def test_reboots_that_the_node_object_does_not_show(kplay, pool):
    """One command fails, one does nothing, and one node keeps its boot ID, as on kind."""
    failing, idle, same_id = pool.nodes
    before = [boot_id(node) for node in pool.nodes]
    pin = "/etc/systemd/system/kubelet.service.d"
    same_id.sh(f"cat /proc/sys/kernel/random/boot_id > /etc/boot-id; mkdir -p {pin}; touch /run/old-boot")
    same_id.sh(
        f"cat > {pin}/pin.conf",
        input="[Service]\nExecStartPre=/bin/mount --bind /etc/boot-id /proc/sys/kernel/random/boot_id\n",
    )
    arguments = {
        failing.name: {"reboot_command": "sh -c 'echo inhibited; exit 3'"},
        idle.name: {"reboot_command": "true", "reboot_timeout": 2},
        same_id.name: {},
    }
    task = {"reboot": "{{ arguments[inventory_hostname] }}"}
    nowhere = {"reboot": {"search_paths": ["/opt"]}, "ignore_errors": True}
    ran = kplay.play(play(nowhere, task, vars={"arguments": arguments}), "-l", pool.selector)
    assert [ran.recap[node.name]["failed"] for node in pool.nodes] == [1, 1, 0], ran
    assert "the node has no program `shutdown` in /opt" in ran.out
    assert "the reboot command failed: it ended with status 3" in ran.out and "inhibited" in ran.out
    assert "timed out after 2 s waiting for the reboot: the node has not booted again" in ran.out
    assert [boot_id(node) for node in pool.nodes] == before and not same_id.sh(
        "ls /run/old-boot", check=False
    )


def test_wait_for_connection_waits_for_a_kubelet(kplay, pool, lab):
    node = pool.nodes[0]
    node.sh("systemctl stop kubelet")
    not_ready = '{"status":{"conditions":[{"type":"Ready","status":"False","message":"stopped"}]}}'
    lab.kubectl("patch", "node", node.name, "--subresource=status", "-p", not_ready)
    tasks = [
        {"wait_for_connection": {"timeout": 4}, "ignore_errors": True},
        {"file": {"path": str(kplay.folder / "waiting"), "state": "touch"}, "delegate_to": "localhost"},
        {"wait_for_connection": {"timeout": 120}},
    ]
    process = kplay.start("run", kplay.write("play.yml", play(*tasks)), "-l", node.name)
    wait_for("the first wait to time out", lambda: (kplay.folder / "waiting").exists() or process.poll())
    node.sh("systemctl start kubelet")
    ran = kplay.finish(process)
    assert ran.code == 0 and ran.recap[node.name]["ignored"] == 1, ran
    assert "timed out after 4 s waiting for the node: the node is NotReady: stopped" in ran.out


def test_a_rolling_reboot_with_a_real_kernel_in_it(kplay, lab, vm, new_node):
    nodes = new_node(), vm
    before = [boot_id(node) for node in nodes]
    tasks = {"cordon": {}}, {"reboot": {}}, {"command": "true"}, {"uncordon": {}}
    ran = kplay.play(play(*tasks, serial=1), "-l", ",".join(node.name for node in nodes), timeout=280)
    if ran.code:
        kplay.play(play({"uncordon": {}}), "-l", vm.name)
    assert ran.code == 0, ran.text
    for node, old in zip(nodes, before, strict=True):
        found = lab.get("node", node.name)
        assert old != boot_id(node) == found["status"]["nodeInfo"]["bootID"]
        assert not found["spec"].get("unschedulable")
