"""A pod that runs, on a node whose runtime cannot start a process in it."""

import asyncio
import re

import pytest

from runner.model.calls import CloseReason
from runner.model.errors import Unreachable
from tests.support.kube import explanation, running

FILL_TMP = "mount -t tmpfs -o size=4k tmpfs /tmp && head -c 4096 /dev/zero > /tmp/fill"


def test_a_full_tmp_is_named(lab, new_node):
    node = new_node()
    node.sh(FILL_TMP)
    told = asyncio.run(explanation(lab, node.name))
    assert re.search("runtime cannot start a process.*no space left on device => .* in /tmp", told), told


def test_a_tmp_that_the_run_itself_filled_is_named_too(lab, new_node):
    node = new_node()

    async def scenario():
        async with running(lab) as run:
            await (await run.open(node.name)).close(CloseReason.NEXT_JOB)
            node.sh(FILL_TMP)
            with pytest.raises(Unreachable, match="no space left on device") as caught:
                await asyncio.wait_for(run.open(node.name), 30)
            assert "in /tmp" in caught.value.remedy

    asyncio.run(scenario())
