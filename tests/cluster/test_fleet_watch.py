import json

import pytest

from tests.lab.system import wait_for
from tests.support.fleet import TAINT, Watching, record, taints
from tests.support.kube import unique
from tests.support.local_agents import waiting_for
from tests.support.node_pools import play

# Each run adds a line to the node's file, and fails where the node has /run/fail.
COUNTING = """
    - hosts: all
      gather_facts: false
      %s
      tasks:
        - shell: echo ran >> /run/runs; test ! -e /run/fail
"""


def runs(node):
    return node.sh("cat /run/runs", check=False).count("ran")


@pytest.fixture(scope="module")
def shared_pair(lab):
    with lab.temporary_nodes("debian", "debian") as nodes:
        yield sorted(nodes, key=lambda node: node.name)


@pytest.fixture
def pair(lab, shared_pair):
    for node in shared_pair:
        node.sh("rm -f /run/runs /run/fail /run/go")
    names = [node.name for node in shared_pair]
    lab.kubectl("annotate", "node", *names, "playbook.kplay.io/play-")
    lab.kubectl("taint", "node", *names, f"{TAINT}:NoSchedule", "--overwrite")
    return shared_pair


def both(pair):
    return ",".join(node.name for node in pair)


@pytest.mark.alone
def test_a_tainted_node_that_gains_the_label_is_converged_and_untainted(lab, kplay, pair):
    inside, outside = pair
    label = unique("pool")
    lab.kubectl("taint", "node", inside.name, "dedicated=db:NoSchedule", "--overwrite")
    kplay.write("play.yml", COUNTING % "")
    watch = Watching(kplay, "play.yml", "-l", label, "--startup-taint", TAINT)
    watch.says("none so far")

    lab.kubectl("label", "node", inside.name, f"{label}=yes")
    watch.says("removed the taint")
    assert (runs(inside), taints(lab, inside)) == (1, {"dedicated"})
    assert (runs(outside), taints(lab, outside)) == (0, {TAINT})

    lab.restart_api_server()
    lab.kubectl("label", "node", outside.name, f"{label}=yes")
    watch.says("removed the taint", times=2)
    assert watch.stop().code == 0
    assert [runs(node) for node in pair] == [1, 1]


def test_a_node_that_joins_or_is_replaced_under_its_name_is_converged(lab, kplay, new_node):
    label = unique("pool")
    kplay.write("play.yml", COUNTING % "")
    watch = Watching(kplay, "play.yml", "-l", f"{label}=yes", "-o", "json")
    watch.says("none so far")
    first = new_node(labels={label: "yes"})
    watch.says('"exit_code"')
    first.remove()
    second = new_node(labels={label: "yes"}, name=first.name)
    watch.says('"exit_code"', times=2)
    ran = watch.stop()
    assert runs(second) == 1, ran
    assert json.JSONDecoder().raw_decode(ran.out)[0]["hosts"][first.name]["status"] == "changed"


def test_a_reboot_causes_a_run_unless_the_run_ordered_it(kplay, new_node):
    node = new_node()
    kplay.write(
        "play.yml",
        """
        - hosts: all
          gather_facts: false
          tasks:
            - {shell: echo ran >> /etc/runs; wc -l < /etc/runs, register: count}
            - {reboot: , when: count.stdout == '1'}
            - copy: {dest: /run/lost-at-boot, content: back}
        """,
    )
    watch = Watching(kplay, "play.yml", "-l", node.name)
    watch.says("PLAY RECAP")
    node.sh("systemctl reboot", check=False)
    watch.says("booted again")
    watch.says("PLAY RECAP", times=2)
    assert watch.stop().text.count("booted again") == 1
    assert node.sh("cat /etc/runs /run/lost-at-boot") == "ran\nran\nback"


def test_a_lone_failure_keeps_the_taint_and_is_tried_again(lab, kplay, pair):
    node = pair[0]
    fails_then_waits = f"echo ran >> /run/runs; rm /run/fail && exit 1; {waiting_for('/run/go')}"
    node.sh("touch /run/fail")
    kplay.write("play.yml", play({"shell": fails_then_waits}, max_fail_percentage=0))
    watch = Watching(kplay, "play.yml", "-l", node.name, "--startup-taint", TAINT)
    watch.says("next try in 5s")
    assert TAINT in taints(lab, node)
    node.sh("touch /run/go")
    watch.says("removed the taint")
    assert watch.stop().code == 0
    assert runs(node) == 2


def test_a_halt_outlasts_a_restart_until_the_content_changes(lab, kplay, pair):
    first, second = pair
    first.sh("touch /run/fail")
    kplay.write("play.yml", COUNTING % "serial: 1")
    for _ in range(2):
        ran = kplay("watch", "play.yml", "-l", both(pair))
        assert ran.code == 2 and "halted" in ran.out, ran
        assert (runs(first), runs(second)) == (1, 0)
    assert record(lab, second, "play")["halted"]

    first.sh("rm /run/fail")
    kplay.write("play.yml", COUNTING % "serial: 2")
    watch = Watching(kplay, "play.yml", "-l", both(pair))
    watch.says("PLAY RECAP")
    assert watch.stop().code == 0
    assert (runs(first), runs(second)) == (2, 1)


def test_an_unknown_outcome_waits_for_a_person(lab, kplay, pair):
    lost, sound = pair
    lost.sh("touch /run/fail")
    kplay.write(
        "play.yml",
        """
        - hosts: all
          gather_facts: false
          tasks:
            - shell: echo ran >> /run/runs; test ! -e /run/fail || sleep 30
        """,
    )
    args = ("play.yml", "-l", both(pair), "--interval", "1", "--startup-taint", TAINT)
    watch = Watching(kplay, *args)
    wait_for("the task", lambda: runs(lost))
    pods = ("pod", "-n", "kplay", "-l", f"kplay.io/node={lost.name}")
    lab.kubectl("delete", *pods, "--force", "--grace-period=0")
    watch.says("left alone, since its last outcome is unknown")
    watch.says("PLAY RECAP", times=2)
    watch.stop()
    assert runs(sound) >= 2

    watch = Watching(kplay, *args)
    watch.says("left alone")
    watch.says("PLAY RECAP")
    assert runs(lost) == 1 and TAINT in taints(lab, lost)

    lost.sh("rm /run/fail")
    lab.kubectl("annotate", "node", lost.name, "playbook.kplay.io/play-")
    watch.says("removed the taint")
    watch.stop()
    assert TAINT not in taints(lab, lost)


def test_a_dry_run_and_a_play_for_other_nodes_leave_the_taint(lab, kplay, pair):
    checked, unplayed = pair
    kplay.write("play.yml", f"- {{hosts: {checked.name}, gather_facts: false, tasks: [ping: ]}}")
    watch = Watching(kplay, "play.yml", "-l", both(pair), "--startup-taint", TAINT, "--check")
    watch.says(f"[{checked.name}] the taint {TAINT} stays")
    watch.stop()
    assert TAINT in taints(lab, checked) & taints(lab, unplayed)
    assert record(lab, checked, "play") is None

    watch = Watching(kplay, "play.yml", "-l", both(pair), "--startup-taint", TAINT)
    watch.says("removed the taint")
    watch.stop()
    assert [TAINT in taints(lab, node) for node in pair] == [False, True]
