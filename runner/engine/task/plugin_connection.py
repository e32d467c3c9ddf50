"""Carries out the steps that an action plugin takes on its host. Each is one call to the host's agent."""

import asyncio
import base64
import os
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from runner.agent.result import Failure, Result, cannot_predict
from runner.ansible.client import Callbacks
from runner.ansible.errors import NeedsSsh
from runner.ansible.modules import AnsibleModule
from runner.engine.state.run_context import RunContext
from runner.engine.task import outcomes
from runner.engine.task.action_context import RunningAction
from runner.engine.task.evaluator import RenderedTask, setting
from runner.model.calls import CloseReason, ModuleCall
from runner.model.errors import KplayError, UnknownOutcome, Unreachable
from runner.model.interruption import Interrupted
from runner.model.kubernetes_secrets import secret_values_in
from runner.model.source import as_data
from runner.playbook.missing_modules import no_module
from runner.template.suspension import suspend_for

# In a plugin's result these change the run, so a node may not put them there.
_ONLY_FROM_PLUGINS = ("add_host", "add_group", "parent_groups")
_LEAST_SECONDS = 0.01


class PluginStopped(Exception):
    """Ends the plugin where it stands, and gives the task a result that the plugin has no say in."""

    def __init__(self, result: Result) -> None:
        self.result = result


class PluginConnection:
    def __init__(self, run: RunContext, rendered: RenderedTask, action: RunningAction) -> None:
        self.results: list[Result] = []  # Of the modules that it has run.
        self.job_call: ModuleCall | None = None  # The one that it has started with `async`.
        self.deadline: float | None = None  # That of the task's `timeout`, by the monotonic clock.
        self.in_call = asyncio.Lock()
        self._run, self._rendered, self._action = run, rendered, action
        self._folders: list[str] = []

    @property
    def callbacks(self) -> Callbacks:
        return {
            "run_module": self._run_module,
            "run_command": self._run_command,
            "put_file": self._put_file,
            "read_piece": self._read_piece,
            "make_folder": self._make_folder,
            "reconnect": self._reconnect,
            "refuse_connection": self._refuse_connection,
        }

    async def remove_folders(self) -> Result | None:
        """Gives a failure that the guard has found meanwhile."""
        if self._folders:
            with suppress(Unreachable, UnknownOutcome, Interrupted):  # The task's own outcome matters more.
                result = await self._action.send(self._step("remove_folders", folders=self._folders))
                return result if result.failed and not result.values.get("cancelled") else None
        return None

    def _run_module(self, request: Mapping[str, Any]) -> dict[str, Any]:
        request = as_data(request)
        call = self._module_call(request["name"], request["args"], request["ignores_unknown"])
        limit = None if request["check"] else request["async_limit"] or None
        is_tasks_own = call.module == self._rendered.module and not limit
        call = replace(
            call,
            check=request["check"],
            diff=request["diff"],
            environment={**call.environment, **request["environment"]},
            async_limit=limit,
            notifies=call.notifies if is_tasks_own else (),
        )
        secrets = self._run.files.secrets
        secrets.add(list(secret_values_in(call.args)))
        result = self._send(call)
        secrets.add(list(secret_values_in(result.values)))
        self.results.append(result)
        if limit and not result.failed:
            self.job_call = call
        outcomes.register_diff(result, self._run.registry.traits(call.module))
        answer = outcomes.registered(result)
        unwanted = _ONLY_FROM_PLUGINS if result.failed else (*_ONLY_FROM_PLUGINS, "failed")
        return {key: value for key, value in answer.items() if key not in unwanted}

    def _module_call(self, name: str, args: dict[str, Any], ignores_unknown: bool) -> ModuleCall:
        """kplay's module if it runs wholly on the node and takes these arguments, and else Ansible's."""
        registry, rendered = self._run.registry, self._rendered
        if name == rendered.written:
            name = rendered.module if registry.resolve(name) is None else name
        elif registry.resolve(name) is None:
            name = self._found(name).name
        own = None if registry.ansible_module(name) and name == rendered.module else registry.resolve(name)
        if own and not registry.is_action(own):
            known = {key: value for key, value in args.items() if not registry.parameters(own).objection(key)}
            # Only kplay's `async_status` knows kplay's jobs.
            if len(known) == len(args) or ignores_unknown or own == "async_status":
                return rendered.call_for(own, known)
        extra = {"_ansible_ignore_unknown_opts": True} if ignores_unknown else {}
        return rendered.ansible_call(registry.ansible_module(name) or self._found(name), args | extra)

    def _found(self, name: str) -> AnsibleModule:
        registry, collections = self._run.registry, self._rendered.task.keywords.collections
        if isinstance(found := registry.ansible.find(name, collections), AnsibleModule):
            return found
        raise no_module(name, registry, None, collections)

    def _run_command(self, command: str, stdin: bytes, knows_check_mode: bool) -> list[Any]:
        self._stop_dry_run("runs a command", knows_check_mode)
        values = self._must(self._step("run", stdin, command=str(command))).values
        return [values["rc"], values["stdout"], values["stderr"]]

    def _put_file(self, source: str, dest: str, knows_check_mode: bool) -> None:
        is_temporary = any(Path(os.path.normpath(dest)).is_relative_to(each) for each in self._folders)
        if not is_temporary:
            self._stop_dry_run("writes a file", knows_check_mode)
        self._must(self._step("put_temporary" if is_temporary else "put", Path(source), path=str(dest)))

    def _read_piece(self, path: str, offset: int) -> bytes:
        call = self._rendered.call_for("_fetch", {"src": str(path), "offset": offset})
        return base64.b64decode(self._must(replace(call, changes=False)).values["data"])

    def _make_folder(self) -> str:
        self._folders.append(str(self._must(self._step("make_folder")).values["path"]))
        return self._folders[-1]

    def _reconnect(self) -> None:
        """A new Job proves that the node can still be reached, which is what a plugin wants to know."""
        if self._rendered.target.node:
            suspend_for(self._action.disconnect(CloseReason.NEXT_JOB))

    def _refuse_connection(self, name: str) -> None:
        error = NeedsSsh(self._rendered.module, f"opens the connection `{name}`")
        raise PluginStopped(Result(failed=True, msg=error.message, remedy=error.remedy))

    def _stop_dry_run(self, step: str, knows_check_mode: bool) -> None:
        if self._rendered.check and not knows_check_mode:
            message = f"the action plugin of `{self._rendered.module}` {step}, and ignores check mode"
            raise PluginStopped(cannot_predict(message))

    def _step(self, operation: str, content: bytes | Path | None = None, **args: Any) -> ModuleCall:
        uploads = {} if content is None else {"content": content}
        call = self._rendered.call_for("_connection", {"operation": operation, **args}, uploads)
        changes = call.changes if operation in ("run", "put") else False
        return replace(call, notifies=(), changes=changes)

    def _must(self, call: ModuleCall) -> Result:
        if (result := self._send(call)).failed:
            self.results.append(result)
            raise KplayError(str(result.values.get("msg")), result.remedy)
        return result

    def _send(self, call: ModuleCall) -> Result:
        call = replace(call, folder=self._rendered.ansible_folder)
        if self.deadline and not call.async_limit:
            call = replace(call, timeout=max(self.deadline - time.monotonic(), _LEAST_SECONDS))
        result = suspend_for(self._exchange(call))
        if self.deadline and "timedout" in result.values:
            raise PluginStopped(timed_out(self._rendered))
        if result.rolled_back or result.values.get("cancelled") is True:
            raise PluginStopped(result)
        return result

    async def _exchange(self, call: ModuleCall) -> Result:
        async with self.in_call:
            try:
                return await self._action.send(call)
            except (Unreachable, UnknownOutcome):
                self._folders.clear()  # Removing them is not worth a wait for another Job.
                raise


def timed_out(rendered: RenderedTask) -> Result:
    seconds = setting(rendered.scope, "timeout", rendered.task.keywords.timeout, 0)
    return Failure(f"Timed out after {seconds} second(s).", timedout={"period": seconds}).result
