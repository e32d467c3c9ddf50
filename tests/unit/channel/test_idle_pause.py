"""In a large fleet, a stream between two requests beats more slowly. Neither end may take that for a loss."""

import asyncio
from dataclasses import replace

import pytest

from runner.agent.protocol.timing import Timing
from runner.model.errors import Unreachable
from tests.support.local_agents import BRISK, PING, RUN, FaultyAgent, agent, in_loop, shell
from tests.support.waiting import until

PAUSING = BRISK._replace(idle_pause=60)
OTHER = replace(RUN, id="run-2", hold_timeout=BRISK.silence + 2)


@pytest.mark.parametrize(("streams", "apart"), [(1, 5), (250, 5), (1000, 20), (1500, 30), (5000, 30)])
def test_the_pause_grows_with_the_fleet_and_the_agent_s_patience_with_it(streams, apart):
    timing = Timing().among(streams)
    assert timing.heartbeat + timing.idle_pause == apart
    assert timing.patience - timing.idle_pause == Timing().patience
    assert timing.patience < 120  # As docs/safety.md promises.


@in_loop
async def test_a_pausing_run_sends_nothing_and_keeps_its_stream_and_its_hold(tmp_path):
    endpoint = FaultyAgent()
    async with agent(endpoint, timing=PAUSING, state_dir=tmp_path) as connection:
        await connection.call(PING)
        before = endpoint.traffic
        with pytest.raises(Unreachable, match="run-1"):
            async with agent(run=OTHER, state_dir=tmp_path):
                pass
        assert endpoint.traffic - before < 100  # A ping or two, where there would be a hundred.
        assert not (await connection.call(PING)).failed
    assert len(endpoint.streams) == 1


@in_loop
async def test_a_request_ends_the_pause():
    endpoint = FaultyAgent()
    async with agent(endpoint, timing=PAUSING) as connection:
        assert not (await connection.call(shell("sleep 4"))).failed
        assert len(endpoint.streams) == 1
        endpoint.streams[-1].frozen = True
        assert not (await asyncio.wait_for(connection.call(PING), PAUSING.idle_pause / 2)).failed


@in_loop
async def test_a_stream_is_answered_after_each_pause_and_displaced_if_it_died_in_one():
    endpoint = FaultyAgent()
    async with agent(endpoint, timing=BRISK._replace(idle_pause=0.5)):
        await asyncio.sleep(BRISK.silence + 1.5)
        assert len(endpoint.streams) == 1
        endpoint.streams[-1].frozen = True
        await until(lambda: len(endpoint.streams) == 2)
