"""Reboot the node, wait until it is back and Ready, and go on in a new Job. It does not drain the node.

A package manager that is at work finishes first. The run keeps its hold on the node throughout.
"""

import asyncio
import time
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from runner.actions.support.context import ActionContext
from runner.actions.support.probe import CONNECT_TIMEOUT, Probe
from runner.actions.support.rollout import not_negative, refuse_own_node, waiting
from runner.agent.result import Failure, Result
from runner.agent.spec import Parameters, param
from runner.agent.traits import Traits
from runner.model.calls import CloseReason
from runner.model.errors import ClusterError, UnknownOutcome
from runner.model.hosts import Node
from runner.model.interruption import Interrupted

if TYPE_CHECKING:  # `runner.kube` is slow to import, and reading a playbook does not need it.
    from runner.kube.client.cluster import Cluster

TRAITS = Traits(reboots=True, takes_node_down=True, needs_rollout_permissions=True)
EXAMPLE = """
- name: Start the new kernel
  reboot:
    reboot_timeout: 900
"""
RETURNS = {
    "rebooted": "Whether the node was seen to boot again.",
    "elapsed": "The whole seconds from the order to reboot until the node was ready.",
}

# The Node shows nothing if the command failed, or if the node shares a kernel and so keeps its boot ID.
# While it seems up, the node itself is asked after this many seconds, then half as often each time.
FIRST_VISIT = 15
LONGEST_GAP = 120


class Params(Parameters):
    reboot_timeout: int = param(
        "Seconds for each of: a package manager to finish, the node to return, `test_command` to pass.",
        600,
        aliases=("reboot_timeout_sec",),
    )
    pre_reboot_delay: int = param("Seconds to wait before the reboot.", 0)
    post_reboot_delay: int = param("Seconds to wait once the node is back, before `test_command`.", 0)
    msg: str = param("What `shutdown` tells logged-in users.", "Reboot initiated by kplay")
    reboot_command: str | None = param("The command line that reboots, in place of `shutdown -r`.", None)
    search_paths: list[str] | None = param("The only folders to find that program in.", None)
    boot_time_command: str | None = param(
        "A command whose output changes only with a boot. Unset, kplay reads the boot ID.", None
    )
    test_command: str | None = param("A command that must succeed before the play goes on.", None)
    connect_timeout: int | None = param(CONNECT_TIMEOUT, None, aliases=("connect_timeout_sec",))

    rules = (
        not_negative("connect_timeout"),
        lambda params: (
            "`reboot_timeout` must be 1 or more" if params.given.get("reboot_timeout", 1) < 1 else None
        ),
    )


async def run(params: Params, context: ActionContext) -> Result:
    if not (node := context.target.node):
        raise Failure(
            "kplay will not reboot the machine that it runs on",
            "Run `reboot` on a node, without `delegate_to: localhost` or `connection: local`.",
        )
    refuse_own_node(context, node, "reboot")
    if context.check:
        return Result(True, rebooted=True, elapsed=0)
    return await _Reboot(params, context, await context.cluster(), node).run()


class _Reboot:
    """From the order to the node's return. The order is given once, whatever happens after it."""

    def __init__(self, params: Params, context: ActionContext, cluster: "Cluster", node: Node) -> None:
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
        await context.unless_stopped(context.keep_node())  # Until now, its pod has protected it.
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
        from runner.kube.nodes.patching import pauses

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
        from runner.kube.nodes.patching import pauses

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
        from runner.kube.nodes.patching import read_node

        return Node.from_object(await read_node(self._cluster, self._node))

    def _tell(self, state: str) -> None:
        self._state = state
        self._say([state])


def _values(result: Result) -> dict[str, Any]:
    if result.failed:
        raise Failure(str(result.values.get("msg")), result.remedy, rebooted=False, elapsed=0)
    return result.values
