import asyncio
import os
import random
import signal

import pytest

from runner.agent.protocol.frames import VERSION, encode
from runner.channel.session import open_session
from runner.model.errors import UnknownOutcome, Unreachable
from tests.support.local_agents import (
    BRISK,
    PING,
    RUN,
    FaultyAgent,
    agent,
    alive,
    in_loop,
    results,
    shell,
    started,
    waiting_for,
)
from tests.support.waiting import until


@in_loop
async def test_each_call_runs_once_wherever_the_stream_is_cut(tmp_path):
    chance, lines = random.Random(4), tmp_path / "lines"
    endpoint = FaultyAgent(cuts=[3, 5000])  # Within the code's header, and within the code.
    calls = [shell(f"echo {n} | tee -a {lines}") for n in range(30)]
    async with agent(endpoint) as connection:
        endpoint.cuts = [chance.randrange(2500) for _ in range(15)]
        answers = [await connection.call(call) for call in calls[:20]] + await results(
            connection, *calls[20:]
        )
    assert len(endpoint.streams) > 10
    assert (
        [answer.values["stdout"] for answer in answers] == lines.read_text().split() == [*map(str, range(30))]
    )


@in_loop
async def test_a_silent_stream_is_displaced():
    endpoint = FaultyAgent()
    async with agent(endpoint, timing=BRISK._replace(silence=0.5)) as connection:
        endpoint.streams[-1].frozen = True
        assert (await connection.call(PING)).values["ping"] == "pong"


@in_loop
async def test_heartbeats_keep_both_ends_patient_through_a_long_task():
    endpoint = FaultyAgent()
    async with agent(endpoint, timing=BRISK._replace(silence=3, patience=3)) as connection:
        assert not (await connection.call(shell("sleep 4"))).failed
    assert len(endpoint.streams) == 1


@in_loop
async def test_an_agent_in_another_pod_refuses():
    endpoint = FaultyAgent()
    endpoint.identity = "another"
    with pytest.raises(Unreachable, match="another pod"):
        await open_session(endpoint, RUN, on_host=False)
    assert endpoint.process.poll() is not None


@in_loop
async def test_an_agent_that_nobody_comes_to_gives_up(monkeypatch):
    monkeypatch.setenv("KPLAY_PATIENCE", "0.1")
    endpoint = FaultyAgent()
    assert "no run connected" in await endpoint.gone()
    await endpoint.release()


@pytest.mark.parametrize("victim", ["supervisor", "worker"])
@in_loop
async def test_a_killed_agent_means_unknown_then_unreachable(tmp_path, victim):
    endpoint = FaultyAgent()
    async with agent(endpoint) as connection:
        worker = endpoint.worker
        command = f"{waiting_for(tmp_path / 'go')}; touch {tmp_path}/finished"
        task = await started(connection, tmp_path / "pid", command)
        waiting = asyncio.create_task(connection.call(PING))
        os.kill(worker if victim == "worker" else endpoint.process.pid, signal.SIGKILL)
        with pytest.raises(UnknownOutcome, match="killed by signal 9"):
            await task
        with pytest.raises(Unreachable) as unreached:
            await waiting
        assert unreached.value.remedy
    (tmp_path / "go").touch()
    await until(lambda: (tmp_path / "finished").exists() and not alive(worker))


@pytest.mark.parametrize(("sent", "error"), [(True, UnknownOutcome), (False, Unreachable)])
@in_loop
async def test_a_line_that_stays_down_is_given_up(tmp_path, sent, error):
    endpoint = FaultyAgent()
    async with agent(endpoint, timing=BRISK._replace(reach_idle=3, reach_call=3)) as connection:
        task = await started(connection, tmp_path / "pid", waiting_for(tmp_path / "go")) if sent else None
        await endpoint.take_down()
        (tmp_path / "go").touch()
        await asyncio.sleep(0.1)
        with pytest.raises(error, match=r"could not be reached for 3 s: no route"):
            await (task or connection.call(PING))


@in_loop
async def test_without_its_controller_the_agent_finishes_the_task_starts_no_other_and_exits(tmp_path):
    endpoint = FaultyAgent()
    first = shell(f"touch {tmp_path}/started; {waiting_for(tmp_path / 'go')}; touch {tmp_path}/finished")
    async with agent(endpoint, timing=BRISK._replace(rejoin=3)) as connection:
        worker = endpoint.worker
        task = asyncio.create_task(results(connection, first, shell(f"touch {tmp_path}/next")))
        await until((tmp_path / "started").exists)
        await endpoint.take_down()
        await asyncio.sleep(1.5)  # For the word to reach the worker, while its supervisor still lives.
        (tmp_path / "go").touch()
        with pytest.raises(UnknownOutcome, match="the run that started this agent is gone"):
            await task
        await until(lambda: not alive(worker))
    assert sorted(os.listdir(tmp_path)) == ["finished", "go", "started"]


@in_loop
async def test_a_task_that_hangs_after_its_agent_has_gone_is_ended(tmp_path):
    endpoint, hang = FaultyAgent(), "sleep 200"  # Longer than `until` waits, or it would end by itself.
    async with agent(endpoint, timing=BRISK._replace(orphan=0.3)) as connection:
        worker, task = endpoint.worker, await started(connection, tmp_path / "pid", hang)
        endpoint.process.kill()
        await asyncio.gather(task, return_exceptions=True)
    await until(lambda: not alive(worker) and not alive(int((tmp_path / "pid").read_text())))


class Impostor:
    """An endpoint whose agent opens properly, and then answers a call with the given messages."""

    identity = "pod"

    def __init__(self, answers):
        welcome = [{"type": "welcome", "version": VERSION}, {"type": "done", "seq": 1}]
        self.script = {
            b'"open"': welcome,
            b'"titles"': [{"seq": n, **each} for n, each in enumerate(answers, 2)],
        }
        self.replies = asyncio.Queue()

    async def dial(self):
        return self

    async def send(self, data):
        for cue, messages in self.script.items():
            if data.startswith(b"M") and cue in data:
                self.replies.put_nowait(b"".join(map(encode, messages)))

    async def receive(self):
        return await self.replies.get()

    async def gone(self):
        await asyncio.Event().wait()

    async def close(self):
        pass

    release = close


@pytest.mark.parametrize(
    "answer",
    [
        {"type": "pull", "pull": 1, "upload": 0, "offset": 0},
        {"type": "pull", "pull": 1, "upload": "/etc/passwd", "offset": 0},
        {"type": "result", "data": b"{}", "seq": 9},
        {"type": "result", "data": b"[]"},
        {"type": "done"},
        {"type": "surprise"},
    ],
)
@in_loop
async def test_an_agent_that_breaks_the_protocol_is_dropped(answer):
    async with agent(Impostor([answer])) as connection:
        with pytest.raises(UnknownOutcome, match="broke the protocol"):
            await connection.call(PING)


@in_loop
async def test_a_worker_that_ends_after_it_has_answered_close_is_not_lost():
    """Or the node would be sent a canary, which takes longer than a whole converged run."""
    endpoint = FaultyAgent()
    async with agent(endpoint) as connection:
        endpoint.streams[-1].withholds_until = b'"lost"'
    assert not connection.lost
