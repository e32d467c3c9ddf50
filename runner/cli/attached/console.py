"""A run whose one task is an attached call. It selects, holds and guards nodes as any run does."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace
from types import ModuleType, SimpleNamespace
from typing import Any, cast

from runner.actions.support.context import ActionContext
from runner.agent.result import Result
from runner.agent.spec import Parameters
from runner.cli.ad_hoc import AdHoc, plain_task
from runner.cli.terminal import SECRETS
from runner.cluster_access import ClusterAccess, Selection
from runner.engine.run import hosts_in_plays
from runner.model.calls import Streams
from runner.model.errors import KplayError
from runner.model.events import Event, RunStarted
from runner.project.options import ProjectOptions, RunOptions
from runner.project.project import load_project
from runner.report.grouping import name_some

_ACTION = "attached"

Work = Callable[[ActionContext], Awaitable[Result]]


async def attach(
    context: ActionContext,
    program: str,
    args: Mapping[str, Any],
    streams: Streams,
    timeout: int | None = None,
) -> Result:
    """Run one of `agent/attached/programs.py` on the host. An interruption does not wait for the node."""
    call = replace(context.call_for(program, args), attached=True, streams=streams, timeout=timeout)
    return await context.unless_stopped(context.send(call))


class Attached(AdHoc):
    """With `for_several`, the remedy for a limit that selects more, it takes exactly one host.

    `node` is a limit that the user gave as one node's name, so it goes before a group of that name.
    """

    def __init__(
        self,
        title: str,
        work: Work,
        variables: ProjectOptions,
        options: RunOptions,
        for_several: str = "",
        node: str = "",
    ) -> None:
        project = load_project(variables, SECRETS)
        action = SimpleNamespace(Params=Parameters, run=lambda _params, context: work(context))
        project.registry.add_action(_ACTION, cast(ModuleType, action))
        super().__init__(project, [plain_task(project, title, _ACTION, {})], options)
        self._for_several, self._node = for_several, node

    async def _select(self, cluster_access: ClusterAccess) -> Selection:
        options = self._options
        return await cluster_access.select(
            self._project, options.limit, options.rollout.ready_only, self._node
        )

    def tell(self, event: Event) -> None:
        if not (self._for_several and isinstance(event, RunStarted)):
            super().tell(event)

    def _interrupt(self) -> None:
        """At the first Ctrl-C, since such a process may never end by itself."""
        self.interruption.stop.set()
        self.interruption.cancel.set()

    async def _confirm(self, selection: Selection) -> None:
        if not self._for_several:
            await super()._confirm(selection)
            return
        names = [host.name for host in hosts_in_plays(self._project, selection.inventory, selection.hosts)]
        if len(names) > 1:
            message = f"this takes one node, and {len(names)} are selected: {name_some(names)}"
            raise KplayError(message, self._for_several)
