"""Who goes first when runs meet on a node, and what cannot keep a node held."""

import asyncio
import json
from dataclasses import replace

import pytest

from runner.agent.guard.canary import Answer
from runner.channel.holds import take_holds
from runner.channel.session import ClusterHooks, HoldGroup, open_session
from runner.model.calls import CloseReason
from runner.model.errors import Unreachable
from tests.support.local_agents import BRISK, PING, RUN, FaultyAgent, agent, copy, in_loop, shell
from tests.support.waiting import until

OTHER = replace(RUN, id="run-2", user="bob", hold_timeout=20)
HASTY = replace(OTHER, hold_timeout=0)
DRY = replace(OTHER, check=True)


def arrive(run, folder, **options):
    """It takes the hold if that is free, and does not wait for it."""
    return open_session(
        FaultyAgent(), run, on_host=False, timing=BRISK, state_dir=folder, wait_for_hold=False, **options
    )


@pytest.mark.parametrize("first_on_a", [RUN, OTHER])
@in_loop
async def test_of_two_runs_that_each_took_one_node_one_goes_first(tmp_path, first_on_a):
    first_on_b = OTHER if first_on_a is RUN else RUN
    sessions = {RUN: {}, OTHER: {}}
    for run, node in [(first_on_a, "a"), (first_on_b, "b"), (first_on_a, "b"), (first_on_b, "a")]:
        sessions[run][node] = await arrive(run, tmp_path / node)

    async def work(run):
        assert await take_holds({node: session.hold for node, session in sessions[run].items()}, 20) == {}
        for session in sessions[run].values():
            await session.call(shell(f"echo {run.id} >> {tmp_path}/log"))
        for session in sessions[run].values():
            await session.close()

    await asyncio.gather(work(RUN), work(OTHER))
    assert (tmp_path / "log").read_text().split() == [first_on_a.id] * 2 + [first_on_b.id] * 2


@in_loop
async def test_a_node_that_stays_held_or_does_not_start_leaves_the_others_of_its_group_to_go_on(tmp_path):
    async def no_pod():
        raise Unreachable("no pod")

    said, group = [], HoldGroup(timeout=0.3)
    async with agent(state_dir=tmp_path / "a"):
        held, dead, free = await asyncio.gather(
            group.join("a", arrive(OTHER, tmp_path / "a", progress=said.append)),
            group.join("b", no_pod()),
            group.join("c", arrive(OTHER, tmp_path / "c")),
            return_exceptions=True,
        )
    assert "held by run run-1 of alice" in held.message
    assert said == ["waiting for run run-1 of alice (site.yml), which holds the node"]
    assert dead.message == "no pod"
    with pytest.raises(Unreachable, match="held by run run-2"):
        await open_session(
            FaultyAgent(), replace(RUN, hold_timeout=0), on_host=False, state_dir=tmp_path / "c"
        )
    await free.close()


@pytest.mark.parametrize("holder_runs", [True, False])
@in_loop
async def test_a_lease_lasts_for_the_next_jobs_wait_unless_its_run_has_no_job_left(tmp_path, holder_runs):
    asked = []

    async def is_running(*run):
        asked.append(run)
        return holder_runs

    async def no_canary():
        return Answer("not-created")

    options = {"state_dir": tmp_path, "timing": BRISK._replace(job_lease=0)}
    async with agent(cluster=ClusterHooks("theirs", no_canary, is_running), **options) as connection:
        await connection.close(CloseReason.NEXT_JOB, next_job_seconds=600)
    assert json.loads((tmp_path / "run/lease.json").read_text())["seconds"] == 600
    second = await arrive(OTHER, tmp_path, cluster=ClusterHooks("ours", no_canary, is_running))
    await second.hold.try_to_take(0)
    assert (second.hold.holder, asked) == ("run run-1 of alice (site.yml)", []), "it is not overdue yet"
    await second.close()

    async with agent(
        run=OTHER, cluster=ClusterHooks("ours", no_canary, is_running), wait_for_hold=False, **options
    ) as third:
        await third.hold.try_to_take(0)
        assert (bool(third.hold.holder), asked) == (holder_runs, [("theirs", "run-1")])


@in_loop
async def test_a_real_call_of_a_dry_run_waits_for_the_hold(tmp_path):
    said = []
    async with agent(run=DRY, state_dir=tmp_path, progress=said.append) as dry:
        async with agent(state_dir=tmp_path):
            assert not (await dry.call(replace(PING, check=True))).failed
            real = asyncio.create_task(dry.call(shell(f"touch {tmp_path}/ran")))
            await until(lambda: said)
            assert not (tmp_path / "ran").exists()
        assert (await real).changed
        async with agent(state_dir=tmp_path, run=replace(RUN, hold_timeout=0)):
            pass  # It had changed no file, so it has let go.
        await dry.call(copy(b"", tmp_path / "file", notifies=("handler",)))
        with pytest.raises(Unreachable, match="held by run run-2"):
            await open_session(FaultyAgent(), replace(RUN, hold_timeout=0), on_host=False, state_dir=tmp_path)
    assert not (tmp_path / "debts.json").exists()


@in_loop
async def test_and_fails_without_running_if_the_node_stays_held(tmp_path):
    async with agent(state_dir=tmp_path), agent(run=replace(HASTY, check=True), state_dir=tmp_path) as dry:
        result = await dry.call(shell(f"touch {tmp_path}/ran"))
    assert result.failed
    assert "held by run run-1" in result.values["msg"]
    assert not (tmp_path / "ran").exists()


@in_loop
async def test_a_state_folder_that_cannot_be_made_is_named(tmp_path):
    (tmp_path / "run").touch()
    with pytest.raises(Unreachable, match=r"cannot take the hold on the node: \S+/run: File exists$"):
        await open_session(FaultyAgent(), RUN, on_host=False, state_dir=tmp_path)
