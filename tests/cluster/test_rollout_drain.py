"""drain, cordon and uncordon, on real nodes with real pods."""

import json
import signal

import pytest

from runner.kube.nodes import records
from runner.kube.nodes.scale_down_protection import AUTOSCALER_KEYS
from tests.lab.system import wait_for
from tests.support.node_pools import expect, play, pool_of

NO_JOB = ("--image", "absent.invalid/none")  # Any Job would fail to start.


@pytest.fixture(scope="module")
def nodes(lab):
    with pool_of(lab, "debian", "debian", "debian") as pool:
        yield pool


@pytest.fixture
def pool(nodes):
    yield nodes
    nodes.reset()


def test_drain_follows_kubectls_rules(kplay, pool):
    node, here = pool.nodes[0], f"{pool.name}/"
    pool.create(
        pool.workload("DaemonSet", "daemon", node),
        pool.workload("StatefulSet", "cache", node, volumes=[{"name": "data", "emptyDir": {}}]),
        pool.pod("bare", node, terminationGracePeriodSeconds=600),
        pool.pod("done", node, command=["true"], restartPolicy="Never"),
    )
    pool.wait_for_pods("Ready", "Ready", "Ready", "Succeeded")
    static = json.dumps(pool.pod("static", None) | {"metadata": {"name": "static", "namespace": pool.name}})
    node.sh("mkdir /etc/static; cat > /etc/static/pod.json", input=static)
    node.sh("""sed -i '1a "staticPodPath": "/etc/static",' /etc/kubernetes/kubelet.yaml""")
    node.sh("systemctl restart kubelet")
    pool.wait_for_pods("Ready", "Ready", "Ready", "Ready", "Succeeded")
    before = pool.pods()
    (daemon,) = (name for name in before if name.startswith("daemon"))
    options = {"ignore_daemonsets": True, "delete_emptydir_data": True, "force": True, "timeout": 60}
    options["grace_period"] = 1
    evicted = [f"{here}bare", f"{here}cache-0", f"{here}done"]

    checked = kplay.play(
        play(
            {"drain": {}, "register": "refused", "ignore_errors": True},
            {"drain": options | {"pod_selector": "app=bare"}, "register": "one"},
            {"drain": options, "register": "all"},
            expect(f"one.evicted == ['{here}bare']", f"all.evicted == {evicted}"),
            {"uncordon": {}, "register": "lifted"},
            expect("lifted is changed"),
        ),
        *("-l", node.name, "--check", "--diff", *NO_JOB),
    )
    assert checked.code == 0, checked
    for words in (f"DaemonSet ({here}{daemon})", f"data ({here}cache-0)", f"no controller ({here}bare)"):
        assert words in checked.out
    assert "+unschedulable: true" in checked.out and f"-{here}bare" in checked.out
    assert not pool.cordoned() and pool.pods().keys() == before.keys()

    ran = kplay.play(
        play(
            {"command": "touch /tmp/agent-is-here"},
            {"drain": options, "register": "first"},
            {"drain": options, "register": "second"},
            {"command": "test -e /tmp/agent-is-here"},
            {
                "wait_for_workloads": {"workloads": "{{ first.workloads }}", "timeout": 4},
                "ignore_errors": True,
            },
            expect(
                f"first.evicted == {evicted}",
                f"first.ignored == ['{here}{daemon}', '{here}static-{node.name}']",
                "first.workloads | map(attribute='name') | list == ['cache']",
                "second is not changed",
            ),
        ),
        *("-l", node.name, *pool.least_role),
    )
    node.sh("rm /etc/static/pod.json; systemctl restart kubelet")
    assert ran.code == 0, ran
    assert pool.cordoned() == [node.name] and f"uncordon {node.name}" in ran.out
    assert f"not ready again after 4 s: StatefulSet {here}cache (0 of 1 ready)" in ran.out
    after = pool.pods()
    assert daemon in after and not {"bare", "done"} & after.keys()
    assert "nodeName" not in after["cache-0"]["spec"]


def test_a_blocked_drain_explains_itself_and_takes_its_cordon_back(kplay, pool):
    node = pool.nodes[1]
    pool.create(
        pool.workload("StatefulSet", "db", node), pool.budget("keep-db", "db"), pool.budget("idle", "x")
    )
    pool.wait_for_pods("Ready")
    uid = pool.pods()["db-0"]["metadata"]["uid"]

    ran = kplay.play(
        play(
            {"drain": {}, "check_mode": True},
            {"drain": {}, "timeout": 1, "register": "cut", "ignore_errors": True},
            {"cordon": {}, "register": "cordon"},
            expect("cut is failed", "cordon is changed"),
            {"drain": {"timeout": 1}, "ignore_errors": True},
            {"uncordon": {}, "register": "earlier_cordon"},
            expect("earlier_cordon is changed"),
            {"drain": {"timeout": 4}},
        ),
        *("-l", node.name, *NO_JOB, *pool.least_role),
    )
    assert ran.code == 2 and ran.recap[node.name]["ok"] == 7, ran
    budget = f"PodDisruptionBudget {pool.name}/keep-db (1 healthy, 1 needed)"
    assert f"{budget} would block {pool.name}/db-0" in ran.text
    assert f"{budget} blocks the eviction of {pool.name}/db-0. The cordon was taken back" in ran.out
    assert "/idle" not in ran.text and "To release it" not in ran.out and not pool.cordoned()

    kplay.write("play.yml", play({"drain": {}}))
    process = kplay.start("run", "play.yml", "-l", node.name)
    wait_for("the cordon", pool.cordoned)
    wait_for(
        "the autoscalers' marks",
        lambda: AUTOSCALER_KEYS[0] in pool.node_object(node)["metadata"]["annotations"],
    )
    process.send_signal(signal.SIGINT)
    assert kplay.finish(process).code == 130 and not pool.cordoned()
    assert AUTOSCALER_KEYS[0] not in pool.node_object(node)["metadata"]["annotations"]

    process = kplay.start("run", "play.yml", "-l", node.name)
    wait_for("the cordon", pool.cordoned)
    assert pool.pods()["db-0"]["metadata"]["uid"] == uid
    pool.lab.kubectl("delete", "pdb", "keep-db", "-n", pool.name)
    assert kplay.finish(process).code == 0 and pool.cordoned() == [node.name]


def test_a_drain_names_overlapping_budgets_and_pods_that_never_end(kplay, pool):
    _, first, second = pool.nodes
    stuck = pool.pod("stuck", second)
    stuck["metadata"]["finalizers"] = ["test.kplay.io/hold"]
    pool.create(pool.pod("twice", first), pool.budget("one", "twice"), pool.budget("two", "twice"), stuck)
    pool.wait_for_pods("Ready", "Ready")
    giving_up = {"force": True, "skip_wait_for_delete_timeout": 1}
    patient = "{{ 4 if inventory_hostname == stuck_on else 60 }}"
    try:
        ran = kplay.play(
            play(
                {"drain": {"force": True, "timeout": patient}, "ignore_errors": True},
                {"drain": giving_up, "when": "inventory_hostname == stuck_on"},
                vars={"stuck_on": second.name},
                strategy="free",
            ),
            *("-l", f"{first.name},{second.name}"),
        )
    finally:
        pool.lab.kubectl("patch", "pod", "stuck", "-n", pool.name, "-p", '{"metadata":{"finalizers":null}}')
    assert ran.code == 0 and pool.cordoned() == [second.name], ran
    assert f"more than one PodDisruptionBudget: {pool.name}/one and {pool.name}/two" in ran.out
    assert f"still terminating: {pool.name}/stuck" in ran.out


def test_only_kplays_own_cordons_are_lifted(kplay, pool):
    ours, theirs, retaken = (node.name for node in pool.nodes)
    kubectl = pool.lab.kubectl
    kubectl("cordon", theirs)
    ran = kplay.play(play({"cordon": {}}), "-l", pool.selector, *NO_JOB)
    assert [ran.recap[name]["changed"] for name in (ours, theirs, retaken)] == [1, 0, 1], ran
    kubectl("uncordon", retaken)
    kubectl("cordon", retaken)

    ran = kplay.play(play({"drain": {}}, {"uncordon": {}}), "-l", pool.selector, *NO_JOB)
    assert ran.code == 0 and pool.cordoned() == [theirs, retaken], ran
    assert f"{theirs} stays cordoned" in ran.text and f"{retaken} stays cordoned" in ran.text
    assert "kplay.io/cordon" not in kubectl("get", "nodes", "-l", pool.selector, "-o", "json")


def test_max_unavailable_admits_one_node_at_a_time(kplay, pool):
    note = {"shell": "echo {{ item }} >> turns; sleep 0.3", "delegate_to": "localhost", "loop": ["in", "out"]}
    limit = "{{ '1' if inventory_hostname == ansible_play_hosts_all[0] else '50%' }}"  # Two queues.
    drain = {"drain": {"max_unavailable": limit, "node_selector": pool.selector, "timeout": 60}}
    ran = kplay.play(play(drain, note, {"uncordon": {}}, strategy="free"), "-l", pool.selector, *NO_JOB)
    assert ran.code == 0 and not pool.cordoned(), ran
    assert (kplay.folder / "turns").read_text().split() == ["in", "out"] * 3


def test_max_unavailable_counts_nodes_that_others_took_out(kplay, pool):
    node, cordoned, down = pool.nodes
    pool.lab.kubectl("cordon", cordoned.name)
    down.sh("systemctl stop kubelet")
    not_ready = '{"status":{"conditions":[{"type":"Ready","status":"False"}]}}'
    pool.lab.kubectl("patch", "node", down.name, "--subresource=status", "-p", not_ready)
    drain = {"node_selector": pool.selector, "timeout": 4}
    try:
        ran = kplay.play(
            play(
                {"drain": drain | {"max_unavailable": 3, "timeout": 60}},
                {"uncordon": {}},
                {"drain": drain | {"max_unavailable": "67%"}},
            ),
            *("-l", node.name),
        )
    finally:
        down.sh("systemctl start kubelet")
    assert (ran.recap[node.name]["changed"], ran.recap[node.name]["failed"]) == (2, 1), ran
    assert f"{cordoned.name} (cordoned), {down.name} (NotReady)" in ran.out
    assert pool.cordoned() == [cordoned.name]
    pool.lab.wait_until_ready(down.name)


def test_a_bad_change_stops_after_the_first_batch_and_leaves_its_node_cordoned(kplay, pool):
    bad, _, untouched = (node.name for node in pool.nodes)
    tasks = {"drain": {}}, {"fail": {}, "when": f"inventory_hostname == '{bad}'"}, {"uncordon": {}}
    ran = kplay.play(play(*tasks, serial=2, max_fail_percentage=49), "-l", pool.selector, *NO_JOB)
    assert ran.code == 2 and ran.recap[untouched]["ok"] == 0, ran
    assert bad in pool.cordoned() and untouched not in pool.cordoned()
    for name in pool.cordoned():
        assert f"kubectl --context kplay-lab uncordon {name}" in ran.out


def test_the_controllers_own_node_is_neither_drained_nor_rebooted(kplay, pool):
    node = pool.nodes[0].name
    tasks = [{action: {}, "ignore_errors": True} for action in ("drain", "reboot")]
    ran = kplay.play(play(*tasks), "-l", node, *NO_JOB, env={"KPLAY_OWN_NODE": node})
    assert "will not drain its own node" in ran.out and "will not reboot its own node" in ran.out, ran
    assert not pool.cordoned()


def test_labels_annotations_and_taints(kplay, pool):
    node = pool.nodes[0]
    tasks = [
        {"node_label": {"key": "example.com/ssd", "value": True}},
        {"node_label": {"labels": {"tier": 1, "node-role.kubernetes.io/db": ""}}, "delegate_to": "localhost"},
        {"node_annotation": {"key": "Example.com/note", "value": "any text: é"}},
        {"node_taint": {"key": "dedicated", "value": "db", "effect": "NoSchedule"}},
        {"node_taint": {"key": "dedicated", "effect": "PreferNoSchedule"}},
    ]

    def state():
        found = pool.node_object(node)
        taints = [each for each in found["spec"]["taints"] if not each["key"].startswith("node.")]
        # Every real run also leaves its record among the annotations.
        annotations = found["metadata"]["annotations"].items()
        notes = {key: text for key, text in annotations if not key.startswith(records.PREFIX)}
        return found["metadata"]["labels"], notes, taints

    before = state()
    checked = kplay.play(play(*tasks), "-l", node.name, "--check", "--diff", *NO_JOB)
    assert checked.recap[node.name]["changed"] == 5 and state() == before, checked
    assert "+example.com/ssd: true" in checked.out and "+dedicated=db:NoSchedule" in checked.out

    ran = kplay.play(play(*tasks, *tasks), "-l", node.name, *NO_JOB)
    assert (ran.recap[node.name]["ok"], ran.recap[node.name]["changed"]) == (10, 5), ran
    assert state() == (
        before[0] | {"example.com/ssd": "true", "tier": "1", "node-role.kubernetes.io/db": ""},
        before[1] | {"Example.com/note": "any text: é"},
        [
            *before[2],
            {"key": "dedicated", "value": "db", "effect": "NoSchedule"},
            {"key": "dedicated", "effect": "PreferNoSchedule"},
        ],
    )

    removals = [
        {"node_label": {"key": "example.com/ssd", "state": "absent"}},
        {"node_label": {"labels": {"tier": None, "node-role.kubernetes.io/db": None}}},
        {"node_annotation": {"key": "Example.com/note", "state": "absent"}},
        {"node_taint": {"key": "dedicated", "state": "absent"}},
    ]
    ran = kplay.play(play(*removals, *removals), "-l", node.name, *NO_JOB)
    assert ran.recap[node.name]["changed"] == 4 and state() == before, ran


def test_taints_written_at_once_are_all_kept(kplay, pool):
    target = pool.nodes[0]
    taint = {"key": "{{ inventory_hostname }}-{{ item }}", "effect": "PreferNoSchedule"}
    task = {"node_taint": taint, "loop": [1, 2, 3], "delegate_to": target.name}
    ran = kplay.play(play(task), "-l", pool.selector, *NO_JOB)
    kept = {each["key"] for each in pool.node_object(target)["spec"]["taints"]}
    assert ran.code == 0 and {f"{node.name}-{n}" for node in pool.nodes for n in (1, 2, 3)} <= kept, ran
