"""The agent on a real node: what a task sees there, and what outlives what."""

import asyncio
import sys
from dataclasses import replace

import pytest

from runner.agent.protocol.timing import Timing
from runner.channel import bootstrap
from runner.model.calls import CloseReason, ModuleCall
from runner.model.errors import UnknownOutcome, Unreachable
from tests.support.cluster_agents import a_run, agent_on, agents_of, in_pods, pod_of, running, streams_of
from tests.support.local_agents import PING, copy, in_loop, results, shell, waiting_for
from tests.support.waiting import until

PROBE = """
import os
from runner.agent.result import Result
from runner.agent.spec import Parameters as Params

def run(params, context):
    import bz2, ctypes, fcntl, grp, hashlib, lzma, pwd, select, socket, ssl, tarfile, urllib.request, zlib
    import collections.abc, json.tool, uuid, xml.etree.ElementTree as xml
    ssl.create_default_context()
    for packer in (bz2, lzma, zlib):
        assert packer.decompress(packer.compress(b"x")) == b"x"
    assert hashlib.sha256().hexdigest().startswith("e3b0") and xml.fromstring("<a/>").tag == "a"
    assert "b\\xfccher".encode("idna") == b"xn--bcher-kva" and socket.gethostbyname("localhost")
    return Result(user=pwd.getpwuid(ctypes.CDLL(None).getuid()).pw_name, cwd=os.getcwd())
"""


@pytest.fixture(scope="module")
def node(lab):
    with lab.temporary_nodes("debian") as (node,):
        yield node


@in_loop
async def test_a_task_has_the_surroundings_of_a_root_login(lab, node):
    node.sh("echo LANG=en_GB.UTF-8 > /etc/default/locale; useradd -m -G adm -s /bin/sh carol")
    async with agent_on(lab, node) as connection:
        _, environment, rest, carol = await results(
            connection,
            copy(b'export https_proxy="http://proxy:3128"\n', "/etc/environment"),
            ModuleCall("command", {"cmd": "env"}),
            shell("umask; pwd; hostname; ulimit -n; command -v python3; ls /proc/$$/fd"),
            shell("id -Gn; echo $HOME $USER; pwd", user="carol"),
        )
    assert dict(line.split("=", 1) for line in environment.values["stdout"].splitlines()) == {
        "PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
        "HOME": "/root",
        "USER": "root",
        "LOGNAME": "root",
        "SHELL": "/bin/bash",
        "LANG": "en_GB.UTF-8",
        "https_proxy": "http://proxy:3128",
    }
    assert rest.values["stdout"].split() == ["0022", "/root", node.name, "1024", "0", "1", "2"]
    assert carol.values["stdout"].splitlines() == ["carol adm", "/home/carol carol", "/home/carol"]


@pytest.mark.parametrize(("user", "cwd"), [("root", "/root"), ("nobody", "/")])
@in_loop
async def test_modules_import_the_standard_library_on_the_host(lab, node, monkeypatch, user, cwd):
    sources = bootstrap.sources() | {"runner/agent/modules/probe.py": PROBE}
    monkeypatch.setattr(bootstrap, "sources", lambda: sources)
    monkeypatch.setattr("runner.channel.reliable_stream.code_frame", bootstrap.code_frame.__wrapped__)
    async with agent_on(lab, node) as connection:
        result = await connection.call(ModuleCall("probe", {}, user=user))
    assert result.values == {"user": user, "cwd": cwd}


@in_loop
async def test_changes_are_audited_without_their_arguments_and_no_state_stays(lab, node):
    run = a_run()
    async with agent_on(lab, node, run) as connection:
        await results(
            connection, replace(PING, title="Look"), copy(b"hunter2", "/etc/audited", title="Write")
        )
        log = lab.logs("kplay", pod_of(lab, node), lines=2)
    lines = [f'user="alice" run={run.id} task="{task}"' for task in ("Look", "Write")]
    assert log.splitlines() == [f"{lines[0]} outcome=ok", f"{lines[1]} outcome=changed"]
    journal = node.sh("journalctl --sync; journalctl -t kplay -o cat").splitlines()
    assert [line for line in journal if run.id in line] == [f"{lines[1]} outcome=changed"]
    assert node.sh("ls -d /var/lib/kplay", check=False) == ""


@pytest.mark.parametrize("cgroups", ["v1", "v2"])
@in_loop
async def test_a_daemon_and_a_background_job_outlive_the_pod(lab, node, vm, cgroups):
    host = vm if cgroups == "v2" else node
    async with agent_on(lab, host, timing=Timing()) as connection:
        daemon = (await connection.call(shell("nohup sleep 300 >/dev/null 2>&1 & echo $!"))).values["stdout"]
        supervisor = (await connection.call(shell("cut -d' ' -f4 /proc/$PPID/stat"))).values["stdout"]
        assert supervisor in agents_of(host)
        wait = f"while kill -0 {daemon}; do sleep 0.2; done; echo finished"
        job = await connection.call(shell(wait, async_limit=120))
    await until(lambda: supervisor not in agents_of(host), 60)
    assert "kubepods" not in host.sh(f"cat /proc/{daemon}/cgroup")
    assert host.sh(f"cat /proc/{daemon}/oom_score_adj").strip() == "0"
    host.sh(f"kill {daemon}")
    record = job.values["results_file"]
    await until(lambda: '"stdout":"finished"' in host.sh(f"cat {record}"))
    host.sh(f"rm {record}")


@in_loop
async def test_a_cut_stream_costs_nothing(lab, node):
    async with agent_on(lab, node) as connection:
        append = f"{waiting_for('/run/was-cut')}; echo once >> /run/cut; cat /run/cut"
        task = await running(connection, node, append)
        node.sh(f"kill {streams_of(node)[0]} && touch /run/was-cut")
        assert (await task).values["stdout"] == "once"


@pytest.mark.parametrize("fault", ["pod deleted", "agent killed"])
@in_loop
async def test_losing_the_pod_means_unknown_and_the_task_still_finishes_once(lab, node, fault):
    node.sh("rm -f /run/lost /run/go")
    async with agent_on(lab, node) as connection:
        task = await running(connection, node, f"{waiting_for('/run/go')}; echo once >> /run/lost")
        if fault == "pod deleted":
            lab.kubectl("delete", "pod", "-n", "kplay", pod_of(lab, node), "--wait=false")
        else:
            node.sh(f"kill -9 {in_pods(node)}")
        with pytest.raises(UnknownOutcome):
            await asyncio.wait_for(task, 20)
        with pytest.raises(Unreachable):
            await connection.call(PING)
    node.sh("touch /run/go")
    await until(lambda: not agents_of(node))
    assert node.sh("cat /run/lost") == "once\n"


@in_loop
async def test_cancel_leaves_a_package_manager_to_finish(lab, node):
    install = ModuleCall("apt", {"name": "lab-slow", "update_cache": True})
    async with agent_on(lab, node) as connection:
        task = asyncio.create_task(connection.call(install))
        await until(lambda: node.sh("cat /var/lib/lab-slow", check=False), 60)
        await connection.cancel()
        assert (await task).values["msg"] == "the task was cancelled"
    await until(lambda: "install ok installed" in node.sh("dpkg -s lab-slow"))


@in_loop
async def test_after_kill_9_of_the_command_the_task_finishes_and_the_agent_exits(lab, node):
    module = "tests.support.cluster_agents"
    first = f"touch /run/begun; {waiting_for('/run/orphaned')}; echo first >> /run/killed"
    command = await asyncio.create_subprocess_exec(
        sys.executable, "-m", module, node.name, first, "echo second >> /run/killed"
    )
    await until(lambda: node.sh("ls /run/begun", check=False), 60)
    pod = pod_of(lab, node)
    command.kill()
    await command.wait()
    await until(lambda: not streams_of(node))
    node.sh("touch /run/orphaned")
    await until(lambda: not agents_of(node), 30)
    lab.kubectl("delete", "job", "-n", "kplay", pod.rpartition("-")[0], "--wait=false")
    assert node.sh("cat /run/killed") == "first\n"


@in_loop
async def test_the_hold_and_the_pending_handlers_last_across_a_reboot(lab, new_node):
    node, run = new_node(), a_run()
    async with agent_on(lab, node, run) as connection:
        await connection.call(shell("true", notifies=("restart it",)))
        await connection.close(CloseReason.REBOOT)
    boot = node.sh("cat /proc/sys/kernel/random/boot_id")
    node.sh("systemctl reboot", check=False)
    booted = "systemctl is-active -q kubelet && cat /proc/sys/kernel/random/boot_id"
    await until(lambda: node.sh(booted, check=False) not in ("", boot), 60)
    lab.wait_until_ready(node.name)
    with pytest.raises(Unreachable, match=f"held by run {run.id} of alice"):
        async with agent_on(lab, node, replace(a_run(), hold_timeout=0)):
            pass
    async with agent_on(lab, node, run) as connection:
        assert connection.pending_handlers == ("restart it",)


@in_loop
async def test_a_failure_on_an_immutable_system_names_it(lab, node):
    node.sh("mv /etc/os-release /etc/os-release.kept; echo ID=talos > /etc/os-release")
    try:
        async with agent_on(lab, node) as connection:
            result = await connection.call(copy(b"", "/no/such/folder/file"))
    finally:
        node.sh("mv /etc/os-release.kept /etc/os-release")
    assert "Talos, an immutable system" in result.remedy
