"""No stranded node: what the agent does when a task stops, restarts or breaks the kubelet or the runtime."""

import asyncio

import pytest

from runner.model.calls import CloseReason, ModuleCall
from tests.support.cluster_agents import BRISK, a_run, agent_on, agents_of, in_pods, running
from tests.support.disks import full_folder
from tests.support.local_agents import PING, copy, in_loop, results, shell, waiting_for
from tests.support.waiting import until

CONFIG = "/etc/containerd/config.toml"
# The wait ends at the crash, so a long one costs nothing, and a busy machine is slow to crash.
AWAITS_CRASH = BRISK._replace(unit_settle=30)
BAD_KUBELET = ModuleCall("lineinfile", {"path": "/etc/kubernetes/kubelet.yaml", "line": "not: [yaml"})


@pytest.fixture(scope="module")
def spare(lab):
    with lab.temporary_nodes("debian") as (node,):
        yield node


@pytest.fixture
def node(spare):
    """The guard must leave it fit for the next test."""
    yield spare
    assert up(spare)


def up(node):
    return node.sh("systemctl is-active kubelet containerd", check=False).split() == ["active"] * 2


def restart(unit):
    return ModuleCall("systemd", {"name": unit, "state": "restarted", "daemon_reload": True})


@in_loop
async def test_a_task_that_restarts_the_runtime_and_the_kubelet_finishes_once(lab, node):
    async with agent_on(lab, node) as connection:
        result = await connection.call(
            shell("systemctl restart containerd kubelet; echo once >> /run/restarts")
        )
        assert (result.failed, result.warnings) == (False, [])
        assert (await connection.call(shell("cat /run/restarts"))).values["stdout"] == "once"


@in_loop
async def test_units_left_stopped_are_started_again(lab, node):
    async with agent_on(lab, node) as connection:
        result = await connection.call(
            shell("systemctl stop containerd; systemctl mask --runtime --now kubelet")
        )
    assert not result.failed
    assert result.warnings == [
        f"{unit}.service was left stopped, so the node started it again."
        for unit in ("containerd", "kubelet")
    ]


@in_loop
async def test_a_stop_that_takes_effect_after_its_task_is_seen_too(lab, node):
    async with agent_on(lab, node) as connection:
        stop = f"{waiting_for('/run/now')}; systemctl stop kubelet; touch /run/late"
        await connection.call(shell(f"({stop}) >/dev/null 2>&1 &"))
        node.sh("touch /run/now")
        await until(lambda: node.sh("ls /run/late", check=False) and up(node))
        assert await connection.close() == ["kubelet.service was left stopped, so the node started it again."]


@in_loop
async def test_a_pipeline_may_keep_the_runtime_down_for_longer_than_the_agents_patience(lab, node):
    async with agent_on(lab, node, timing=BRISK._replace(patience=12, rejoin=12, silence=4)) as connection:
        outcomes = await results(
            connection,
            ModuleCall("service", {"name": "containerd", "state": "stopped"}),
            shell("sleep 13; ! systemctl is-active containerd"),
            ModuleCall("service", {"name": "containerd", "state": "started"}),
        )
    assert [(each.changed, each.failed, each.warnings) for each in outcomes] == [(True, False, [])] * 3


@in_loop
async def test_an_unguarded_call_may_leave_a_unit_stopped(lab, node):
    node.sh("systemd-run --unit docker sleep 600")
    async with agent_on(lab, node) as connection:
        await asyncio.sleep(1)  # The guard answers only for a unit that has run for so long.
        outcomes = await results(
            connection, shell("true"), shell("systemctl stop docker", guarded=False), PING
        )
        assert [(each.failed, each.warnings) for each in outcomes] == [(False, [])] * 3
        assert await connection.close() == []
    assert node.sh("systemctl is-active docker", check=False) == "inactive\n"


@pytest.mark.parametrize("victims", ["supervisor", "all"])
@in_loop
async def test_the_node_revives_itself_even_if_the_agent_is_killed(lab, node, victims):
    killed = f"/run/killed-{victims}"
    async with agent_on(lab, node) as connection:
        task = await running(connection, node, f"systemctl stop kubelet; {waiting_for(killed)}")
        await until(lambda: not up(node))
        pids = " ".join(agents_of(node)) if victims == "all" else in_pods(node)
        assert pids and not up(node)
        node.sh(f"kill -9 {pids}; touch {killed}")
        await until(lambda: up(node))
        task.cancel()


@in_loop
async def test_a_runtime_that_does_not_come_back_gets_the_runs_files_back(lab, node):
    run, before = a_run(), node.sh(f"stat -c %a {CONFIG}; cat {CONFIG}")
    async with agent_on(lab, node, run) as connection:
        await results(connection, copy(b"[broken", CONFIG), copy(b"new", "/etc/added"))
        await connection.close(CloseReason.NEXT_JOB)
    async with agent_on(lab, node, run, AWAITS_CRASH) as connection:
        (result,) = await results(connection, restart("containerd"), shell("touch /etc/added"))
    assert (result.failed, result.rolled_back) == (True, True)
    assert "failed to load TOML" in result.values["msg"]
    assert result.values["restored"] == [CONFIG, "/etc/added"]
    assert node.sh(f"stat -c %a {CONFIG}; cat {CONFIG} /etc/added", check=False) == before


@in_loop
async def test_so_does_a_kubelet_that_dies_a_moment_later(lab, node):
    drop_in = b"[Service]\nExecStart=\nExecStart=/bin/sh -c 'sleep 1; echo bad flag; exit 1'\n"
    folder = "/etc/systemd/system/kubelet.service.d"
    async with agent_on(lab, node, timing=AWAITS_CRASH) as connection:
        *_, result = await results(
            connection,
            ModuleCall("file", {"path": folder, "state": "directory"}),
            copy(drop_in, f"{folder}/flags.conf"),
            restart("kubelet"),
            PING,
        )
    assert result.rolled_back
    assert "bad flag" in result.values["msg"]
    assert node.sh(f"ls -d {folder}", check=False) == ""


@in_loop
async def test_so_does_a_runtime_that_runs_but_serves_nobody(lab, node):
    deaf = b'version = 2\ndisabled_plugins = ["io.containerd.grpc.v1.cri"]\n'
    async with agent_on(lab, node, timing=BRISK._replace(confirm=1)) as connection:
        _, result = await results(connection, copy(deaf, CONFIG), restart("containerd"))
    assert result.rolled_back
    assert "could not be reached after containerd.service restarted" in result.values["msg"]


@in_loop
async def test_a_pipeline_may_move_the_runtimes_data_and_with_it_the_agents_image(lab, new_node):
    node = new_node()
    async with agent_on(lab, node) as connection:
        outcomes = await results(
            connection,
            shell("systemctl stop containerd"),
            shell("mkdir /mnt/disk/moved && mv /var/lib/containerd/* /mnt/disk/moved"),
            ModuleCall(
                "lineinfile", {"path": CONFIG, "line": 'root = "/mnt/disk/moved"', "insertbefore": "BOF"}
            ),
            restart("containerd"),
        )
        download = ModuleCall("get_url", {"url": f"{lab.repository_url}/signed/key.asc", "dest": "/run/key"})
        outcomes.append(await connection.call(download))
    assert [each.values.get("msg") for each in outcomes if each.failed or each.warnings] == []
    assert len(outcomes) == 5


@pytest.mark.parametrize(
    "sabotage",
    [
        copy(
            b'PATH="$PATH:/opt/bin"\nDBUS_SYSTEM_BUS_ADDRESS=none\nSYSTEMD_OFFLINE=1\n=x\n',
            "/etc/environment",
        ),
        ModuleCall("file", {"path": "/usr/local/sbin/systemctl", "src": "/bin/true", "state": "link"}),
    ],
    ids=["environment", "shadowed"],
)
@in_loop
async def test_the_rollback_depends_on_nothing_that_the_play_changed(lab, node, sabotage):
    restart = "SYSTEMD_OFFLINE=0 /usr/bin/systemctl restart kubelet"
    async with agent_on(lab, node, timing=AWAITS_CRASH) as connection:
        *_, result = await results(connection, sabotage, BAD_KUBELET, shell(restart))
        assert result.rolled_back, result.values
        assert "It is running again." in result.values["msg"]
        assert (await connection.call(shell("systemctl is-active kubelet"))).values["stdout"] == "active"


@in_loop
async def test_the_undo_is_kept_elsewhere_when_its_disk_is_full(lab, node):
    with full_folder(node, "/var/lib/kplay"):
        async with agent_on(lab, node, timing=AWAITS_CRASH) as connection:
            _, result = await results(connection, BAD_KUBELET, restart("kubelet"))
    assert result.values["restored"] == [BAD_KUBELET.args["path"]]


@in_loop
async def test_a_run_goes_on_when_run_kplay_is_full(lab, node):
    with full_folder(node, "/run/kplay"):
        async with agent_on(lab, node) as connection:
            assert not (await connection.call(PING)).failed
            assert node.sh("flock -n /run/kplay/hold true || echo held") == "held\n"
            assert await connection.close(CloseReason.NEXT_JOB) == []
        assert node.sh("rm -v /var/lib/kplay/lease.json")
