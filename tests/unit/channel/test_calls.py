import asyncio
import datetime
import os
import random
from dataclasses import replace
from pathlib import Path

import pytest

from runner.agent.protocol.frames import FRAME_LIMIT
from runner.channel.local import LocalTransport
from runner.channel.messages import CHUNK
from runner.model.calls import ModuleCall
from runner.model.hosts import Host
from tests.support.local_agents import (
    PING,
    RUN,
    FaultyAgent,
    agent,
    alive,
    copy,
    in_loop,
    results,
    shell,
    started,
    waiting_for,
)
from tests.support.waiting import until


@in_loop
async def test_a_local_agent_keeps_the_users_surroundings_and_adds_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLOUR", "red")
    connection = await LocalTransport(RUN).open(Host("localhost"), "segment")
    report = 'echo "$PWD $COLOUR $KPLAY_SOCKET$KPLAY_POD_UID$EXTRA"'
    seen = await results(connection, shell(report, environment={"COLOUR": "blue", "EXTRA": 1}), shell(report))
    assert [result.values["stdout"] for result in seen] == [f"{tmp_path} blue 1", f"{tmp_path} red "]
    assert await connection.close() == []


@in_loop
async def test_text_that_is_not_utf8_survives_both_ways():
    async with agent() as connection:
        result = await connection.call(shell("printf 'caf\udce9 \\377 é'"))
    assert result.values["stdout"] == "caf\udce9 \udcff é"


@in_loop
async def test_arguments_that_cannot_travel_fail_their_own_call():
    def echo(data):
        return ModuleCall("ping", {"data": data}, continue_on_failure=True)

    async with agent() as connection:
        date, odd, huge, absent, fine = await results(
            connection,
            echo(datetime.date(2030, 1, 2)),
            echo(object()),
            echo("x" * FRAME_LIMIT),
            copy(Path("/no/such/file"), "/no/where", continue_on_failure=True),
            PING,
        )
    assert date.values["ping"] == "2030-01-02"
    assert "cannot be sent" in odd.values["msg"]
    assert "limit of 64 MiB" in huge.values["msg"]
    assert "cannot read /no/such/file" in absent.values["msg"]
    assert not fine.failed


@in_loop
async def test_a_pipeline_ends_after_a_failure_or_facts():
    facts = ModuleCall("setup", {"gather_subset": "!all"})
    async with agent() as connection:
        failing = await results(
            connection, shell("false", continue_on_failure=True), PING, shell("false"), PING
        )
        assert [result.failed for result in failing] == [True, False, True]
        assert len(await results(connection, PING, facts, PING)) == 2


@in_loop
async def test_a_pipeline_streams_and_halts(tmp_path):
    wait = f"touch {tmp_path}/running; {waiting_for(tmp_path / 'go')}"
    async with agent() as connection:
        pipeline = connection.pipeline([PING, shell(wait), shell(f"touch {tmp_path}/late")])
        await anext(pipeline)
        await until((tmp_path / "running").exists)
        await connection.halt()
        await asyncio.sleep(1.5)  # For the word to reach the worker.
        (tmp_path / "go").touch()
        assert [result.failed async for result in pipeline] == [False]
        assert len(await results(connection, PING, PING)) == 2
    assert not (tmp_path / "late").exists()


@in_loop
async def test_callers_take_turns_and_one_that_gives_up_disturbs_nobody(tmp_path):
    async with agent() as connection:
        (await started(connection, tmp_path / "pid", "sleep 0.2")).cancel()
        answers = await asyncio.gather(*(connection.call(ModuleCall("ping", {"data": n})) for n in "abc"))
    assert [answer.values["ping"] for answer in answers] == list("abc")


@pytest.mark.parametrize("timeout", [None, 60])
@in_loop
async def test_cancel_stops_the_command_and_its_children_but_no_daemon(tmp_path, timeout):
    async with agent() as connection:
        daemon = int((await connection.call(shell("sleep 200 >/dev/null 2>&1 & echo $!"))).values["stdout"])
        child = tmp_path / "child"
        task = await started(
            connection, tmp_path / "pid", f"sleep 200 & echo $! > {child}; wait", timeout=timeout
        )
        await until(lambda: child.exists() and child.read_text())
        await connection.cancel()
        assert (await task).values["msg"] == "the task was cancelled"
        await until(lambda: not alive(int(child.read_text())))
        assert not (await connection.call(PING)).failed
    assert alive(daemon)
    os.kill(daemon, 9)


@in_loop
async def test_a_timeout_stops_the_command(tmp_path):
    async with agent() as connection:
        result = await (await started(connection, tmp_path / "pid", "sleep 30", timeout=3))
    assert (result.failed, result.values["timedout"]) == (True, {"period": 3})
    assert not alive(int((tmp_path / "pid").read_text()))


@in_loop
async def test_an_unknown_user_is_named():
    async with agent() as connection:
        result = await connection.call(replace(PING, user="nobody-at-all"))
    assert result.missing
    assert "`nobody-at-all`" in result.values["msg"]


@pytest.mark.parametrize("timeout", [None, 60])
@in_loop
async def test_a_large_upload_resumes_after_cuts_and_travels_only_if_needed(tmp_path, timeout):
    content = random.Random(1).randbytes(4 * CHUNK + 1)
    (tmp_path / "source").write_bytes(content)
    call, endpoint = copy(tmp_path / "source", tmp_path / "dest", timeout=timeout), FaultyAgent()
    async with agent(endpoint) as connection:
        endpoint.cuts, endpoint.traffic = [CHUNK + 100_000] * 2, 0
        assert (await connection.call(call)).changed
        assert len(endpoint.streams) == 3
        assert endpoint.traffic < len(content) + CHUNK
        endpoint.traffic = 0
        assert not (await connection.call(call)).changed
        assert endpoint.traffic < 10_000
    assert (tmp_path / "dest").read_bytes() == content


@in_loop
async def test_a_source_that_changes_on_the_way_is_not_installed(tmp_path):
    source = tmp_path / "source"
    source.write_bytes(bytes(CHUNK))
    async with agent() as connection:
        _, result = await results(connection, shell(f"echo > {source}"), copy(source, tmp_path / "dest"))
    assert "changed while it was being sent" in result.values["msg"]
    assert os.listdir(tmp_path) == ["source"]


def peak_megabytes(pid):
    return int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024


@in_loop
async def test_an_upload_of_500_mb_takes_little_memory_at_either_end(tmp_path):
    source, dest, endpoint = tmp_path / "source", tmp_path / "dest", FaultyAgent()
    source.touch()
    os.truncate(source, 500 * 2**20)
    async with agent(endpoint) as connection:
        Path("/proc/self/clear_refs").write_text("5")  # Resets our peak.
        before = peak_megabytes("self")
        assert (await connection.call(copy(source, dest))).changed
        assert peak_megabytes("self") - before < 50
        assert peak_megabytes(endpoint.process.pid) + peak_megabytes(endpoint.worker) < 100
    assert dest.stat().st_size == source.stat().st_size
    dest.unlink()


async def outcome_of(connection, job):
    status = ModuleCall("async_status", {"jid": job.values["ansible_job_id"]})
    while not (result := await connection.call(status)).values["finished"]:  # noqa: ASYNC110
        await asyncio.sleep(0.05)
    return result


@in_loop
async def test_a_background_job_outlives_its_agent(tmp_path):
    wait = f"{waiting_for(tmp_path / 'go')}; echo done"
    async with agent(state_dir=tmp_path) as connection:
        job = await connection.call(shell(wait, async_limit=30))
    jid = {"jid": job.values["ansible_job_id"]}
    async with agent(run=replace(RUN, id="later", hold_timeout=0), state_dir=tmp_path) as connection:
        assert not (await connection.call(ModuleCall("async_status", jid))).values["finished"]
        (tmp_path / "go").touch()
        result = await outcome_of(connection, job)
        assert (result.changed, result.values["stdout"]) == (True, "done")
        erased = await connection.call(ModuleCall("async_status", {**jid, "mode": "cleanup"}))
        assert erased.values["erased"] == job.values["results_file"]
        assert (await connection.call(ModuleCall("async_status", jid))).values["msg"] == "could not find job"


@in_loop
async def test_a_background_job_that_overruns_or_is_killed_fails(tmp_path):
    monitor = "$(cut -d' ' -f4 /proc/$PPID/stat)"
    async with agent(state_dir=tmp_path) as connection:
        slow, killed = await results(
            connection, shell("sleep 30", async_limit=1), shell(f"kill -9 {monitor}", async_limit=30)
        )
        assert "outcome is unknown" in (await outcome_of(connection, killed)).values["msg"]
        assert "did not complete within" in (await outcome_of(connection, slow)).values["msg"]


@in_loop
async def test_the_log_has_one_line_a_task_and_no_arguments():
    endpoint = FaultyAgent()
    async with agent(endpoint) as connection:
        await results(
            connection, shell("echo hunter2", title="Say\nit"), shell("false hunter2", title="Fail")
        )
        assert endpoint.log().splitlines() == [
            'user="alice" run=run-1 task="Say\\nit" outcome=changed',
            'user="alice" run=run-1 task="Fail" outcome=failed',
        ]
