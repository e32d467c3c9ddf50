"""Runs a task through one of Ansible's action plugins, and makes a result of its answer."""

import asyncio
import time
from collections.abc import Mapping
from tempfile import TemporaryDirectory
from typing import Any

from runner.agent.ansible.results import to_result
from runner.agent.result import Failure, Result
from runner.ansible.client import Callbacks
from runner.ansible.errors import BridgeError
from runner.ansible.modules import AnsibleModule
from runner.engine.state.run_context import RunContext
from runner.engine.task.action_context import RunningAction
from runner.engine.task.evaluator import RenderedTask, setting
from runner.engine.task.plugin_connection import PluginConnection, PluginStopped, timed_out
from runner.model.errors import KplayError
from runner.model.interruption import Interrupted
from runner.model.source import Authored, as_data, is_template
from runner.playbook.search import search_path
from runner.template.ansible_values import Handover


class ActionPlugin:
    def __init__(
        self, module: AnsibleModule, run: RunContext, rendered: RenderedTask, action: RunningAction
    ) -> None:
        self._module, self._run, self._rendered, self._action = module, run, rendered, action
        self._connection = PluginConnection(run, rendered, action)
        self._registered: dict[str, dict[str, Any]] = {}  # Variables, by Ansible's name for their rank.
        task, scope = rendered.task, rendered.scope
        self._async_limit: int = setting(scope, "async", task.async_limit, 0)
        self._poll: int = setting(scope, "poll", task.poll, 15)
        self._timeout: int = setting(scope, "timeout", task.keywords.timeout, 0)

    async def run(self) -> Result:
        rendered, connection = self._rendered, self._connection
        stays_on_host = rendered.delegate is rendered.host or not rendered.host.node
        if refusal := self._module.refusal(stays_on_host and rendered.target is rendered.host):
            raise refusal
        try:
            result = await self._result()
        finally:
            job_may_read_them = connection.job_call and self._poll <= 0
            failure = None if job_may_read_them else await connection.remove_folders()
        if failure:
            result.fail_as(failure)
        return result

    async def _result(self) -> Result:
        connection = self._connection
        try:
            result = self._result_of(await self._answer())
        except PluginStopped as stop:
            return stop.result
        except BridgeError as error:
            return Failure(error.message, error.remedy).result
        except KplayError as error:
            if connection.results and error.message == connection.results[-1].values.get("msg"):
                return connection.results[-1]  # A step failed, which is the task's result like any other.
            raise
        if connection.job_call and "ansible_job_id" in result.values:
            return await self._action.wait_for_job(connection.job_call, result, self._poll)
        return result

    async def _answer(self) -> Any:
        """Like any running task, a plugin is given up on only at the second Ctrl-C."""
        async with self._run.action_plugins:
            self._action.begin()
            self._connection.deadline = time.monotonic() + self._timeout if self._timeout else None
            working = asyncio.ensure_future(self._call_plugin())
            cancelling = asyncio.ensure_future(self._run.interruption.cancel.wait())
            try:
                await asyncio.wait(
                    [working, cancelling], timeout=self._timeout or None, return_when=asyncio.FIRST_COMPLETED
                )
                async with self._connection.in_call:  # The agent ends a call itself, and says what it left.
                    pass
            finally:
                cancelling.cancel()
                working.cancel()
            await asyncio.wait([working])
        if not working.cancelled():
            return working.result()
        if self._run.interruption.cancel.is_set():
            raise Interrupted
        raise PluginStopped(timed_out(self._rendered))

    async def _call_plugin(self) -> Any:
        rendered, role, position = self._rendered, self._rendered.task.role, self._rendered.task.position
        with TemporaryDirectory(prefix="kplay-action-") as scratch:
            arguments = {
                "plugin": self._module.action_plugin,
                "task": self._task(),
                "play_context": self._play_context(),
                "playbook_dir": str(rendered.playbook_dir),
                "search_path": [str(folder) for folder in search_path(rendered.task)],
                "place": f"{position.path}:{position.line}" if position else "",
                "role": role and {"name": role.full_name, "path": str(role.path)},
                "scratch": scratch,
            }
            return self._run.registry.bridge.call(
                "actions.run",
                arguments,
                callbacks=self._callbacks(),
                warn=lambda message: self._run.events.warn(KplayError(message)),
                authored=True,
                reuse=False,  # Ansible gives each task a new process, and plugins count on that.
            )

    def _callbacks(self) -> Callbacks:
        return {
            **Handover(self._rendered.scope).callbacks,
            **self._connection.callbacks,
            "register_variables": self._registered.__setitem__,
            "add_host": lambda *arguments: self._action.add_host(*map(as_data, arguments)),
            "add_group": lambda *arguments: self._action.add_to_group(*map(as_data, arguments)),
        }

    def _task(self) -> dict[str, Any]:
        rendered, task = self._rendered, self._rendered.task
        return self._keywords() | {
            "name": str(task.name or ""),
            "action": rendered.written,
            "_resolved_action": self._module.name,
            "args": _with_trust(rendered.args, task.args),
            "async_val": self._async_limit,
            "poll": self._poll,
            "timeout": self._timeout,
            "register": task.register,
            "delegate_to": rendered.delegate and rendered.delegate.name,
            "environment": [rendered.environment()],
            "collections": [str(name) for name in task.keywords.collections],
            "tags": [str(tag) for tag in task.keywords.tags],
        }

    def _play_context(self) -> dict[str, Any]:
        return self._keywords() | {"remote_addr": self._rendered.target.name}

    def _keywords(self) -> dict[str, Any]:
        rendered = self._rendered
        user = rendered.user()
        return {
            "check_mode": rendered.check,
            "diff": rendered.diff,
            "no_log": rendered.no_log,
            "connection": "kplay" if rendered.target.node else "local",
            "become": user is not None,
            "become_user": user,
        }

    def _result_of(self, answer: Any) -> Result:
        if not isinstance(answer, dict):
            raise Failure(f"the action plugin of `{self._module.name}` gave no mapping as its result")
        result = to_result(as_data(answer), self._rendered.diff)
        if result.facts:  # Only these may be templates, as the values of a variables file are.
            result.facts = {str(name): value for name, value in answer["ansible_facts"].items()}
        if answer.get("_ansible_no_log"):
            self._action.no_log = True
        if answer.get("_ansible_verbose_always"):
            self._action.show(result.values)
        if self._connection.results:
            last = self._connection.results[-1]
            result.diffs = result.diffs or (last.diffs if result.changed and "diff" in answer else [])
            if result.values.get("msg") == last.values.get("msg"):
                result.remedy, result.missing = last.remedy, last.missing
                result.unpredictable |= result.skipped and last.unpredictable
        if not (result.failed or result.skipped):
            self._change_run(result)
        return result

    def _change_run(self, result: Result) -> None:
        """Do what the plugin has asked of Ansible, which some keys of a result do too."""
        values, action = result.values, self._action
        result.facts = self._registered.pop("CACHEABLE_FACT", result.facts)
        for rank, variables in self._registered.items():
            action.set_variables(variables, from_file=rank == "INCLUDE_VARS")
        if host := values.get("add_host"):
            groups, variables = host.get("groups") or [], host.get("host_vars") or {}
            result.changed = action.add_host(host["host_name"], groups, variables)
        if group := values.get("add_group"):
            result.changed = action.add_to_group(group, values.get("parent_groups") or [])
        if (stats := values.get("ansible_stats")) and stats.get("data"):
            per_host, aggregate = stats.get("per_host", True), stats.get("aggregate", False)
            action.set_stats(stats["data"], per_host=per_host, aggregate=aggregate)


def _with_trust(value: Any, written: Any) -> Any:
    """Text that stands as the author wrote it stays the author's, so a plugin may take it for a condition."""
    if isinstance(value, Mapping) and isinstance(written, Mapping):
        return {key: _with_trust(member, written.get(key)) for key, member in value.items()}
    if isinstance(value, list) and isinstance(written, list) and len(value) == len(written):
        return list(map(_with_trust, value, written))
    return (
        written if isinstance(written, Authored) and value == written and not is_template(written) else value
    )
