"""One drain, from the first look at the node's pods to its result."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, fields

from runner.actions.support.context import ActionContext
from runner.actions.support.drain_params import DrainParameters
from runner.actions.support.not_ready import not_ready_nodes
from runner.actions.support.rollout import cordon_diff, listed, note_cordon, waiting
from runner.agent.result import Diff, Failure, Result
from runner.kube.client.cluster import Cluster
from runner.kube.nodes.cordons import Cordon, owner_of
from runner.kube.nodes.drain_rules import Rules, Survey, is_finished, name_of, survey
from runner.kube.nodes.evictions import Budget, Evictions, budgets_over
from runner.kube.nodes.max_unavailable import Turn
from runner.kube.nodes.patching import read_node
from runner.kube.nodes.workloads import Workload, workloads_of
from runner.model.errors import ClusterError, Unreachable
from runner.model.hosts import Node
from runner.model.interruption import Interrupted

_OBJECTIONS = {
    "ignore_daemonsets": ("pods of a DaemonSet", "to leave those of a DaemonSet running"),
    "delete_emptydir_data": ("pods with emptyDir data", "to give up emptyDir data"),
    "force": ("pods with no controller", "to end those with no controller for good"),
}


class Draining:
    def __init__(self, params: DrainParameters, context: ActionContext, cluster: Cluster, node: Node) -> None:
        self._params, self._context, self._cluster, self._node = params, context, cluster, node
        self._rules = Rules(**{field.name: getattr(params, field.name) for field in fields(Rules)})
        self._cordon = Cordon(cluster, node, context.identity, "drain")
        self._evictions = Evictions(cluster, node.name, self._rules, params.grace_period)
        limit = params.max_unavailable
        self._turn = Turn(cluster, node, limit, params.node_selector) if limit else None

    async def run(self) -> Result:
        not_ready = await not_ready_nodes(self._cluster, self._params.node_selector)
        if self._context.check:
            result = await self._predict()
        else:
            try:
                result = await self._context.unless_stopped(self._drain())
            except Interrupted:
                result = Failure("the run was interrupted during the drain", "Run the play again.").result
            except ClusterError as error:
                result = Failure(error.message, error.remedy).result
            except Failure as failure:
                result = failure.result
            except BaseException:
                await self._take_back()
                raise
        if down := [name for name in not_ready if name != self._node.name]:
            result.warnings.append(f"these nodes were NotReady already, and take no pods: {listed(down)}")
        if result.failed:
            await self._wind_up(result)
        elif self._cordon.owner != "other":
            await note_cordon(self._context, self._node)
        return result

    async def _predict(self) -> Result:
        found = await self._survey()
        await self._cordon.place(check=True)
        evicted = [name_of(pod) for pod in found.evict]
        result = self._result(found, evicted, await workloads_of(self._cluster, found.evict))
        if self._turn and result.changed and (obstacles := await self._turn.obstacles()):
            result.warnings.append(f"the drain of {self._node.name} would wait for {listed(obstacles)}")
        running = [pod for pod in found.evict if not is_finished(pod)]
        for budget in await budgets_over(self._cluster, self._node.name, running):
            if not budget.status.get("disruptionsAllowed"):
                result.warnings.append(f"as things stand, {budget} would block {listed(budget.pods)}")
        return result

    async def _drain(self) -> Result:
        found = await self._survey()  # First, so that a drain that cannot work changes nothing.
        await self._context.keep_node()  # An empty node is just what an autoscaler looks for.
        if self._turn and (found.evict or not owner_of(await read_node(self._cluster, self._node))):
            await self._wait_for_turn(self._turn)
        else:
            await self._cordon.place()
        found = await self._survey()  # Pods could come until now.
        workloads = await workloads_of(self._cluster, found.evict)
        try:
            async with asyncio.timeout(self._params.timeout or None):
                await self._evictions.run(found.evict, waiting(self._context, "waiting for pods to go"))
        except TimeoutError:
            raise await self._blockage() from None
        return self._result(found, sorted(self._evictions.accepted), workloads)

    async def _survey(self) -> Survey:
        found = await survey(self._cluster, self._node.name, self._rules)
        if objections := found.objections:
            causes = [f"{_OBJECTIONS[option][0]} ({listed(pods)})" for option, pods in objections.items()]
            options = [f"`{option}: true` {_OBJECTIONS[option][1]}" for option in objections]
            raise Failure(f"the node has {'; '.join(causes)}", f"Set {'; '.join(options)}.")
        return found

    async def _wait_for_turn(self, turn: Turn) -> None:
        params = self._params
        try:
            async with asyncio.timeout(params.timeout or None):
                await turn.take(
                    self._cordon, waiting(self._context, "waiting for nodes to return to service")
                )
        except TimeoutError:
            raise Failure(
                f"`max_unavailable: {params.max_unavailable}` left no room within {params.timeout} s. "
                f"Out of service: {listed(await turn.obstacles()) or 'the nodes that came first'}",
                "Bring those nodes back, or raise `max_unavailable` or `timeout`. If this play drained them, "
                "give it `serial` or `strategy: free`, so that they go on to `uncordon` meanwhile.",
            ) from None

    async def _blockage(self) -> Failure:
        evictions = self._evictions
        remaining = [name_of(pod) for pod in evictions.remaining]
        refused = [pod for pod in evictions.remaining if name_of(pod) in evictions.refused]
        budgets: list[Budget] = []
        with suppress(ClusterError):  # The refusals themselves then say what they can.
            budgets = await budgets_over(self._cluster, self._node.name, refused)
        causes = [f"{budget} blocks the eviction of {listed(budget.pods)}" for budget in budgets]
        protected = {name for budget in budgets for name in budget.pods}
        causes += [
            f"{name}: {evictions.refused[name]}" for name in map(name_of, refused) if name not in protected
        ]
        if ending := [name for name in remaining if name not in evictions.refused]:
            causes.append(f"still terminating: {listed(ending)}")
        remedy = (
            "Make room for those pods on other nodes, add replicas, or relax the budget; or raise `timeout`."
            if refused
            else "Raise `timeout`, or see their finalizers and grace periods with `kubectl describe pod`."
        )
        message = f"the drain did not finish in {self._params.timeout} s: {'; '.join(causes)}"
        return Failure(message, remedy, remaining=remaining, budgets=[budget.name for budget in budgets])

    def _result(self, found: Survey, evicted: list[str], workloads: Sequence[Workload]) -> Result:
        diffs: list[Diff] = [cordon_diff(self._node, True)] if self._cordon.is_new else []
        if evicted:
            before = "".join(f"{name}\n" for name in evicted)
            diffs.append({"path": f"pods on {self._node.name}", "before": before, "after": ""})
        return Result(
            bool(diffs),
            diffs=diffs if self._context.diff else (),
            node=self._node.name,
            evicted=evicted,
            ignored=found.leave,
            workloads=[asdict(workload) for workload in workloads],
            cordoned_by=self._cordon.owner,
        )

    async def _wind_up(self, failed: Result) -> None:
        if await self._take_back():
            failed.values["msg"] = f"{failed.values['msg'].rstrip('.')}. The cordon was taken back."
        failed.changed = bool(self._evictions.accepted)
        failed.values |= {"node": self._node.name, "evicted": sorted(self._evictions.accepted)}

    async def _take_back(self) -> bool:
        try:
            return await self._cordon.take_back()
        except Unreachable:  # The Node is gone, and its cordon with it.
            return False
        except ClusterError:
            await note_cordon(self._context, self._node)
            return False
