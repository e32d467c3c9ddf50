"""One reboot, from the order to the node's return. The order is given once, whatever happens after it."""

import asyncio
import time
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from runner.actions.support.context import ActionContext
from runner.actions.support.probe import Probe
from runner.actions.support.rollout import waiting
from runner.agent.result import Failure, Result
from runner.kube.client.cluster import Cluster
from runner.kube.nodes.patching import pauses, read_node
from runner.model.calls import CloseReason
from runner.model.errors import ClusterError, UnknownOutcome
from runner.model.hosts import Node
from runner.model.interruption import Interrupted

if TYPE_CHECKING:
    from runner.actions.reboot import Params

# The Node shows nothing if the command failed, or if the node shares a kernel and so keeps its boot ID.
# While it seems up, the node itself is asked after this many seconds, then half as often each time.
FIRST_VISIT = 15
LONGEST_GAP = 120


class Rebooting:
    def __init__(self, params: "Params", context: ActionContext, cluster: Cluster, node: Node) -> None:
        self._params, self._context, self._cluster, self._node = params, context, cluster, node
        self._probe = Probe(context, params.connect_timeout, CloseReason.REBOOT)
        self._look = {"step": "look", "boot_time_command": params.boot_time_command}
        self._say = waiting(context, "rebooting")
        self._state = ""
        self._rebooted = False

    async def run(self) -> Result:
        params, context = self._params, self._context
        await context.sleep(params.pre_reboot_delay)
        before = _values(await context.send(replace(context.call_for("_reboot", self._look), notifies=())))
        published = await context.unless_stopped(self._current())
        await self._order()
        started = time.monotonic()
        context.leave_notice("reboot", "The node was told to reboot, and kplay did not see it return.")
        try:
            await context.disconnect(CloseReason.REBOOT)
            async with asyncio.timeout(params.reboot_timeout):
                await self._await_return(before, published.info.get("bootID"))
            context.leave_notice("reboot", None)
            await context.sleep(params.post_reboot_delay)
            async with asyncio.timeout(params.reboot_timeout):
                await self._pass_test()
            result = Result()
        except Interrupted:
            message = f"the run was interrupted during the reboot: {self._state}"
            raise UnknownOutcome(message, "Check that the node comes back Ready.") from None
        except TimeoutError:
            result = Failure(
                f"timed out after {params.reboot_timeout} s waiting for the reboot: {self._state}",
                "Look at the machine's console. If it is only slow, raise `reboot_timeout`.",
            ).result
        except Failure as failure:
            result = failure.result
        result.changed = self._rebooted
        result.values |= {"rebooted": self._rebooted, "elapsed": int(time.monotonic() - started)}
        return result

    async def _order(self) -> None:
        params, context = self._params, self._context
        args = {
            "step": "start",
            "msg": params.msg,
            "command": params.reboot_command,
            "folders": params.search_paths,
        }
        deadline = time.monotonic() + params.reboot_timeout
        with suppress(UnknownOutcome):  # The order may have got through, and the boot will tell.
            while busy := _values(await context.send(context.call_for("_reboot", args))).get("busy"):
                if time.monotonic() > deadline:
                    raise Failure(
                        f"the node was not rebooted: after {params.reboot_timeout} s, {busy}",
                        "Let it finish, or raise `reboot_timeout`.",
                        rebooted=False,
                        elapsed=0,
                    )
                self._tell(f"first waiting, as {busy}")
                await context.sleep(1)

    async def _await_return(self, before: dict[str, Any], published_id: str | None) -> None:
        gap, visit_at = FIRST_VISIT, time.monotonic() + FIRST_VISIT
        boot: dict[str, Any] | None = None
        self._tell("the node has not booted again")
        for pause in pauses():
            await self._context.sleep(pause)
            try:
                node = await self._current()
            except ClusterError as error:  # The API server may live on this very node.
                self._tell(error.message)
                continue
            announced = node.info.get("bootID") != published_id
            self._rebooted |= announced
            if not node.ready:
                self._tell("the node is back, but NotReady" if self._rebooted else "the node is down")
                visit_at = 0
                continue
            if not boot and (announced or time.monotonic() >= visit_at):
                boot = await self._new_boot(before)
                gap = min(gap * 2, LONGEST_GAP)
                visit_at = time.monotonic() + gap
            # Until the kubelet has published the new boot ID, its Ready is from before.
            if boot and (announced or boot["boot_id"] == before["boot_id"]):
                return

    async def _new_boot(self, before: dict[str, Any]) -> dict[str, Any] | None:
        answer = await self._probe.ask("_reboot", self._look)
        if answer is None or answer.failed:
            self._tell(str(answer.values.get("msg")) if answer else self._probe.trouble)
            return None
        if answer.values["boot"] != before["boot"]:
            self._rebooted = True
            self._tell("the node is back, but its kubelet has not reported")
            return answer.values
        if answer.values["boot_id"] != before["boot_id"]:
            raise Failure(
                "the node has a new boot ID, but `boot_time_command` prints the same as before",
                "Use a command whose output changes with each boot, or leave it out.",
            )
        if refusal := answer.values.get("refusal"):
            self._context.leave_notice("reboot", None)
            raise Failure(f"the reboot command failed: {refusal}", "The node is still up. Mend the cause.")
        await self._context.disconnect(CloseReason.REBOOT)
        return None

    async def _pass_test(self) -> None:
        if not (command := self._params.test_command):
            return
        self._tell("running `test_command`")
        for pause in pauses():
            answer = await self._probe.ask("_reboot", {"step": "test", "command": command})
            if answer and not answer.failed:
                return
            self._tell(f"`test_command`: {answer.values.get('msg')}" if answer else self._probe.trouble)
            await self._context.sleep(pause)

    async def _current(self) -> Node:
        return Node.from_object(await read_node(self._cluster, self._node))

    def _tell(self, state: str) -> None:
        self._state = state
        self._say([state])


def _values(result: Result) -> dict[str, Any]:
    if result.failed:
        raise Failure(str(result.values.get("msg")), result.remedy, rebooted=False, elapsed=0)
    return result.values
