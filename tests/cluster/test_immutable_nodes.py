"""The stand-ins for COS, Flatcar and Talos, through the real command."""

import pytest

from tests.lab.settings import IMMUTABLE_FAMILIES
from tests.lab.system import wait_for
from tests.support.command import changes, limit
from tests.support.fleet import Watching


@pytest.fixture(scope="module")
def nodes(lab):
    with lab.temporary_nodes(*IMMUTABLE_FAMILIES) as added:
        yield {node.family: node for node in added}


def results(ran, node):
    """By the task's name."""
    tasks = (task for play in ran.json["plays"] if not play["verifying"] for task in play["tasks"])
    return {task["name"]: task["results"][node.name] for task in tasks if node.name in task["results"]}


TOUR = """
- hosts: all
  gather_facts: false
  ignore_errors: true
  tasks:
    - {name: platform, set_fact: {seen: "{{ kplay_platform }}"}}
    - {name: shown, debug: {var: seen}}
    - {name: facts, setup: }
    - {name: var, copy: {dest: /var/lib/note, content: kept, owner: root, group: root}}
    - {name: etc, lineinfile: {path: /etc/note, line: "{{ ansible_user_id }}", create: true}}
    - {name: usr, copy: {dest: /usr/note, content: never}}
    - {name: tmp, copy: {dest: /tmp/note, content: brief}}
    - {name: sysctl, sysctl: {name: net.core.somaxconn, value: "5001"}}
    - {name: mount, mount: {path: /var/mnt/a, src: tmpfs, fstype: tmpfs, opts: noexec, state: mounted}}
    - {name: shell, shell: echo > /etc/by-shell, args: {creates: /etc/by-shell}}
    - {name: present, package: {name: [open-iscsi, nfs-utils>=2.6]}}
    - {name: lacking, package: {name: [open-iscsi, gcc]}}
    - {name: absent, package: {name: gcc, state: absent}}
"""
STATUSES = {
    "cos": "changed changed failed changed changed changed changed ok failed ok",
    "flatcar": "changed changed failed changed changed changed changed ok failed ok",
    "talos": "changed failed failed changed changed changed failed failed failed failed",
}
LOST = {
    "cos": {
        "etc": ["/etc/note"],
        "sysctl": ["/etc/sysctl.conf"],
        "mount": ["/etc/fstab"],
        "shell": ["/etc/by-shell"],
    },
    "flatcar": {},
    "talos": {"sysctl": ["sysctl net.core.somaxconn"], "mount": ["mount /var/mnt/a"]},
}


def test_tasks_do_what_each_platform_allows_and_say_what_a_boot_loses(kplay, nodes):
    predicted = kplay.play(TOUR, *limit(*nodes.values()), "-o", "json", "--check")
    ran = kplay.play(TOUR, *limit(*nodes.values()), "-o", "json", "--verify")
    assert ran.code == 0, ran
    for family, node in nodes.items():
        done = results(ran, node)
        assert " ".join(each["status"] for each in list(done.values())[3:]) == STATUSES[family], done
        lost = {name: each.get("values", {}).get("lost_at_boot") for name, each in done.items()}
        assert {name: paths for name, paths in lost.items() if paths} == LOST[family]
        notices = [each for each in ran.json["hosts"][node.name]["notices"] if "A boot loses" in each]
        assert len(notices) == bool(LOST[family])
        assert all(path in notices[0] for paths in LOST[family].values() for path in paths)
        assert node.sh("cat /proc/sys/net/core/somaxconn") == "5001\n"
        assert "noexec" in node.sh("grep /var/mnt/a /proc/mounts")

    cos, flatcar, talos = (results(ran, node) for node in nodes.values())
    assert results(predicted, nodes["cos"])["etc"]["values"]["lost_at_boot"] == ["/etc/note"]
    assert results(predicted, nodes["talos"])["shell"]["status"] == "failed"
    abilities = [
        [seen["shell"], seen["reboot"], seen["guard"], seen["paths"]["/etc"], seen["paths"]["/usr"]]
        for seen in (each["shown"]["shown"]["seen"] for each in (cos, flatcar, talos))
    ]
    assert abilities == [
        ["/bin/sh", "shutdown -r now", True, "lost_at_boot", "read_only"],
        ["/bin/sh", "shutdown -r now", True, "persistent", "read_only"],
        [None, "shutdown -r now", False, "read_only", "read_only"],
    ]
    assert "image does not have gcc" in cos["lacking"]["message"]
    assert "systemd-sysext" in flatcar["lacking"]["remedy"]
    assert "system extension" in talos["lacking"]["remedy"]
    assert "no shell at /bin/sh" in talos["shell"]["message"]
    assert "write under /var" in talos["usr"]["remedy"]
    assert "This node has no guard" in str(ran.json["hosts"][nodes["talos"].name]["notices"])


def test_doctor_says_what_will_work(kplay, nodes):
    ran = kplay("doctor", *limit(nodes["cos"], nodes["talos"]))
    cos, talos = (" ".join(part.split()) for part in ran.out.split(nodes["talos"].name))
    assert ran.code == 0, ran
    assert "shell and script, service, reboot, the guard, checking the image's packages" in cos
    assert "lost at boot: /etc" in cos
    assert "does not work: shell and script, service, installing packages" in talos
    assert "read-only: /, /etc" in talos and "This node has no guard" in talos


MOUNTS = """
- hosts: all
  gather_facts: false
  tasks:
    - mount: {path: /var/mnt/b, src: tmpfs, fstype: tmpfs, opts: "size={{ item }},nofail", state: mounted}
      loop: [1m, 2m, 2m]
      register: sized
    - assert: {that: "sized.results | map(attribute='changed') | list == [true, true, false]"}
    - mount: {path: /var/mnt/b, opts: nosuid, state: remounted}
    - mount: {path: /var/mnt/c, src: /var/mnt/b, fstype: none, opts: "bind,ro", state: ephemeral}
    - mount: {path: /var/mnt/d, src: tmpfs, fstype: tmpfs, state: "{{ item }}"}
      loop: [mounted, absent]
    - mount: {path: /var/mnt/e, src: tmpfs, fstype: tmpfs, opts: size=huge, state: mounted}
      register: refused
      failed_when: "'the kernel refused' not in refused.msg"
"""


def test_mounts_need_no_program(kplay, nodes):
    node = nodes["talos"]
    ran = kplay.play(MOUNTS, *limit(node))
    assert ran.code == 0, ran
    rows = map(str.split, node.sh("grep '/var/mnt/[b-e]' /proc/mounts").splitlines())
    options = {row[1]: set(row[3].split(",")) for row in rows}
    assert options.keys() == {"/var/mnt/b", "/var/mnt/c"}
    assert options["/var/mnt/b"] >= {"rw", "nosuid", "size=2048k"} and "ro" in options["/var/mnt/c"]
    assert not {"d", "e"} & set(node.sh("ls /var/mnt").split())


REBOOT = """
- hosts: all
  gather_facts: false
  tasks:
    - drain:
    - reboot: {test_command: runc --version}
    - uncordon:
    - command: runc --version
"""


def test_a_node_with_no_shell_and_no_systemd_drains_and_reboots(kplay, nodes):
    node = nodes["talos"]
    boot = node.sh("cat /proc/sys/kernel/random/boot_id")
    assert changes(kplay.play(REBOOT, *limit(node))) == {node.name: 4}
    assert node.sh("cat /proc/sys/kernel/random/boot_id") != boot


def test_watch_restores_a_file_that_a_boot_has_lost(lab, kplay, nodes):
    node = nodes["cos"]
    kplay.write("play.yml", "- {hosts: all, tasks: [copy: {dest: /etc/wanted, content: here}]}")
    watch = Watching(kplay, "play.yml", *limit(node))
    watch.says("PLAY RECAP")
    assert "A boot loses these changes: /etc/wanted" in watch.text

    def status():
        return lab.get("node", node.name)["status"]

    def is_ready_again():
        now = status()
        ready = next(each["status"] for each in now["conditions"] if each["type"] == "Ready")
        return ready == "True" and now["nodeInfo"]["bootID"] != boot

    boot = status()["nodeInfo"]["bootID"]
    node.sh("touch /etc/unwanted; systemctl reboot", check=False)
    wait_for("the node to be Ready after its reboot", is_ready_again, seconds=120)
    wait_for("the file", lambda: node.sh("cat /etc/wanted", check=False) == "here")
    node.sh("test ! -e /etc/unwanted")
    assert watch.stop().code == 0


FOREIGN_OPENSSL = """
openssl_conf = start
[start]
alg_section = algorithms
[algorithms]
default_properties = fips=yes
"""


def test_the_hosts_openssl_settings_do_not_reach_the_images_library(kplay, nodes):
    node = nodes["flatcar"]
    own = "/usr/local/ssl"  # Where the library of the lab's image looks.
    node.sh(f"mount -t tmpfs none /usr/local; mkdir {own}; cat > {own}/openssl.cnf", input=FOREIGN_OPENSSL)
    try:
        ran = kplay.play("- {hosts: all, tasks: [uri: {url: 'https://127.0.0.1:1'}]}", *limit(node))
    finally:
        node.sh("umount /usr/local")
    assert "Connection refused" in ran.out, ran
