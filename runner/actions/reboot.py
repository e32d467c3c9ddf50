"""Reboot the node, wait until it is back and Ready, and go on in a new Job. It does not drain the node.

A package manager that is at work finishes first. The run keeps its hold on the node throughout.
"""

from runner.actions.support.context import ActionContext
from runner.actions.support.probe import CONNECT_TIMEOUT
from runner.actions.support.rollout import not_negative, refuse_own_node
from runner.agent.result import Failure, Result
from runner.agent.spec import Parameters, param
from runner.agent.traits import Traits

TRAITS = Traits(reboots=True, needs_rollout_permissions=True)
EXAMPLE = """
- name: Start the new kernel
  reboot:
    reboot_timeout: 900
"""
RETURNS = {
    "rebooted": "Whether the node was seen to boot again.",
    "elapsed": "The whole seconds from the order to reboot until the node was ready.",
}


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
    refuse_own_node(node, "reboot")
    if context.check:
        return Result(True, rebooted=True, elapsed=0)
    from runner.actions.support.rebooting import Rebooting

    return await Rebooting(params, context, await context.cluster(), node).run()
