"""Wait until kplay can run a task on the node. Check mode skips it."""

import asyncio
import time

from runner.actions.support.context import ActionContext
from runner.actions.support.probe import CONNECT_TIMEOUT, Probe
from runner.actions.support.rollout import not_negative, waiting
from runner.agent.result import Failure, Result
from runner.agent.spec import Parameters, param
from runner.agent.traits import Traits
from runner.model.calls import CloseReason

TRAITS = Traits(needs_rollout_permissions=True)
EXAMPLE = """
- name: Wait for the node
  wait_for_connection:
    timeout: 300
"""
RETURNS = {"elapsed": "The whole seconds that it waited."}


class Params(Parameters):
    timeout: int = param("Seconds to keep trying, after `delay`.", 600)
    delay: int = param("Seconds to wait before the first try.", 0)
    sleep: int = param("Seconds between two tries.", 1)
    connect_timeout: int | None = param(CONNECT_TIMEOUT, None)

    rules = (not_negative("timeout", "delay", "sleep", "connect_timeout"),)


async def run(params: Params, context: ActionContext) -> Result:
    if context.check:
        return Result(skipped=True, msg="check mode does not wait for a connection")
    started = time.monotonic()
    contact, say = Probe(context, params.connect_timeout, CloseReason.NEXT_JOB), waiting(context, "waiting")
    await context.sleep(params.delay)
    try:
        async with asyncio.timeout(params.timeout):
            while not (answer := await contact.ask("ping", {})):
                say([contact.trouble])
                await context.sleep(max(params.sleep, 1))
    except TimeoutError:
        raise Failure(
            f"timed out after {params.timeout} s waiting for the node: {contact.trouble or 'no answer'}",
            "See `kubectl describe node`, or raise `timeout`.",
            elapsed=int(time.monotonic() - started),
        ) from None
    return answer if answer.failed else Result(elapsed=int(time.monotonic() - started))
