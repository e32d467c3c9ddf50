"""Wait until the workloads that a `drain` evicted have as many ready pods as before it. It starts no Job."""

import asyncio
import time
from typing import Any

from runner.actions.support.context import ActionContext
from runner.actions.support.rollout import listed, not_negative, waiting
from runner.agent.result import Failure, Result
from runner.agent.spec import Parameters, param
from runner.agent.traits import Traits

TRAITS = Traits(collection="kplay.builtin", needs_rollout_permissions=True)
EXAMPLE = """
- name: Wait for the evicted workloads
  wait_for_workloads:
    workloads: "{{ drained.workloads }}"
"""
RETURNS = {"elapsed": "The whole seconds that it waited."}

_FIELDS = {"kind": str, "namespace": str, "name": str, "ready": int}


class Params(Parameters):
    workloads: list[dict[str, Any]] = param("The `workloads` of a registered `drain`.")
    timeout: int = param("Seconds to wait. 0 is no limit.", 600)

    rules = (not_negative("timeout"),)


async def run(params: Params, context: ActionContext) -> Result:
    from runner.kube.nodes.patching import pauses
    from runner.kube.nodes.workloads import API_VERSIONS, Workload, shortfalls

    for each in params.workloads:
        typed = each.keys() == _FIELDS.keys() and all(isinstance(each[key], _FIELDS[key]) for key in each)
        if not typed or each["kind"] not in API_VERSIONS:
            raise Failure(f"{each} is not a workload", "Pass the `workloads` of a registered `drain`.")
    if context.check or not params.workloads:
        return Result(elapsed=0)
    workloads = [Workload(**each) for each in params.workloads]
    cluster, started = await context.cluster(), time.monotonic()
    say, pause = waiting(context, "waiting for workloads"), pauses()
    short = list(map(str, workloads))
    try:
        async with asyncio.timeout(params.timeout or None):
            while short := await shortfalls(cluster, workloads):
                say(short)
                await context.sleep(next(pause))
    except TimeoutError:
        raise Failure(
            f"not ready again after {params.timeout} s: {listed(short)}",
            "See why with `kubectl describe pod` in that namespace, or raise `timeout`.",
            elapsed=params.timeout,
        ) from None
    return Result(elapsed=int(time.monotonic() - started))
