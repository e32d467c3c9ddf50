"""Carries out one errand: the module, in the background if asked, judged and retried as the task says."""

import asyncio
from collections.abc import Awaitable, Sequence
from dataclasses import replace
from typing import Any

from runner.agent.result import Failure, Result
from runner.engine.task.arguments import setting
from runner.engine.task.outcomes import registered
from runner.engine.task.registered_diff import register_diff
from runner.engine.task.rendered_task import RenderedTask
from runner.model.calls import ModuleCall
from runner.model.errors import KplayError
from runner.project.registry import Registry
from runner.template import Scope, TemplateStopped

DEFAULT_RETRIES = 3


async def carry_out(rendered: RenderedTask, registry: Registry, answer: Result | None = None) -> Result:
    """`answer` is the module's result, where the call went ahead in a batch."""
    task, scope = rendered.task, rendered.scope
    retries = max(setting(scope, "retries", task.retries, DEFAULT_RETRIES if task.until else 0), 0)
    for attempt in range(1, retries + 2):
        result = answer or await _invoke(rendered, registry)
        register_diff(rendered.module, result)
        if retries:
            result.values["attempts"] = attempt
        if result.skipped or _judge(rendered, result, retries > 0):
            break
        if attempt > retries or result.rolled_back:
            _give_up(result, attempt, retries)
            break
        rendered.progress(f"retrying {task.title} ({retries - attempt + 1} left)", lasting=True)
        await rendered.sleep(max(setting(scope, "delay", task.delay, 5), 0))
    return result


def first_false(scope: Scope, conditions: Sequence[Any]) -> Any:
    """The first condition that does not hold, or None."""
    return next((condition for condition in conditions if not scope.holds(condition)), None)


def _give_up(result: Result, attempt: int, retries: int) -> None:
    result.values["attempts"] = min(attempt, retries)
    if result.values.get("failed_when_result") is False:
        # As in Ansible, `failed_when` has the last word on the task, but `register` still says `failed`.
        result.values["failed"] = True
    else:
        result.failed = True
        result.values["msg"] = result.values.get("msg") or f"`until` was still false after {attempt} tries"


def _judge(rendered: RenderedTask, result: Result, retrying: bool) -> bool:
    """Apply `changed_when` and `failed_when`, and say whether the task is over."""
    task = rendered.task
    if result.facts and not result.failed:
        for state in rendered.fact_hosts:
            state.add_facts(result.facts)

    def all_hold(conditions: Sequence[Any]) -> bool:
        fresh = {task.register: registered(result)} if task.register else {}
        return first_false(rendered.scope.with_variables(fresh), conditions) is None

    keyword = "changed_when"
    try:
        if task.changed_when:
            result.changed = all_hold(task.changed_when)
        keyword = "failed_when"
        # A rollback undid other tasks' work too, so no condition can make it a success.
        if task.failed_when and not result.rolled_back:
            result.failed = result.values["failed_when_result"] = all_hold(task.failed_when)
            if result.failed:
                result.values["msg"] = result.values.get("msg") or "`failed_when` was true"
    except KplayError as error:
        _fail_for_condition(result, error)
        result.values[f"{keyword}_result"] = f"Error while evaluating conditional: {error.message}"
        if isinstance(error, TemplateStopped):
            return True
    try:
        return not retrying or (all_hold(task.until) if task.until else not result.failed)
    except KplayError as error:
        _fail_for_condition(result, error)
        return True


def _fail_for_condition(result: Result, error: KplayError) -> None:
    """The module has run, so its result must not be lost with the condition."""
    cause = f"{result.values['msg']}; and then " if result.failed and result.values.get("msg") else ""
    result.failed, result.remedy = True, error.remedy
    result.values["msg"] = f"{cause}a condition on the result failed: {error.message}"


async def _invoke(rendered: RenderedTask, registry: Registry) -> Result:
    limit = setting(rendered.scope, "async", rendered.task.async_limit, 0)
    try:
        if registry.is_one_call(rendered.module):
            call = rendered.single_call()
            return await (
                _in_background(rendered, call, limit) if limit and not rendered.check else rendered.send(call)
            )
        if limit:
            raise Failure(f"`{rendered.module}` cannot run with `async`", "Remove `async` from this task.")
        action = registry.load(rendered.module)
        running = action.run(action.Params.parse(rendered.args, expand_paths=False), rendered)
        return await _within(setting(rendered.scope, "timeout", rendered.task.keywords.timeout, 0), running)
    except Failure as failure:
        return failure.result


async def _within(seconds: int, running: Awaitable[Result]) -> Result:
    try:
        async with asyncio.timeout(seconds or None):
            return await running
    except TimeoutError:
        raise Failure(f"the task did not finish in {seconds} seconds", "Raise its `timeout`.") from None


async def _in_background(rendered: RenderedTask, call: ModuleCall, limit: int) -> Result:
    poll = setting(rendered.scope, "poll", rendered.task.poll, 15)
    result = await rendered.send(replace(call, async_limit=limit, notifies=()))
    if result.failed or poll <= 0:
        return result
    job = result.values["ansible_job_id"]
    status = replace(call, module="async_status", args={"jid": job}, uploads={}, notifies=(), clears=())
    while not (result.failed or result.values.get("finished")):
        await rendered.wait_for_job(poll)
        result = await rendered.send(status)
    await rendered.send(replace(status, args={"jid": job, "mode": "cleanup"}))
    return result
