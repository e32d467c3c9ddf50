"""One item of one task on one host, rendered. To an action, it is the ActionContext."""

import asyncio
import os
from collections.abc import Awaitable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from runner.agent.result import Result
from runner.engine.state.cursor import Cursor
from runner.engine.state.event_masking import CENSORED
from runner.engine.state.host_state import HostState
from runner.engine.state.play_context import PlayContext
from runner.engine.task.arguments import arguments_of, environment_of, module_of, setting
from runner.engine.task.stop_start import refuse_unsafe_stop
from runner.model.calls import CloseReason, ModuleCall
from runner.model.errors import KplayError, Unreachable, near_miss
from runner.model.hosts import LOCALHOST, Host
from runner.model.interruption import Interrupted, T
from runner.model.source import position_of
from runner.model.tasks import Task
from runner.plan.graph import Vertex
from runner.playbook.keywords import check_connection, typed
from runner.playbook.search import search_path
from runner.template import Scope, find_file

if TYPE_CHECKING:
    from runner.kube import Cluster

# These take text as it is. Any other module may split an argument, and then report one of its words.
_MODULES_THAT_NEVER_SPLIT = ("assert", "debug", "fail", "pause", "set_fact")
_NEVER_SPLIT = ("block", "body", "comment", "content", "data", "line", "msg", "password", "replace", "stdin")


def has_no_log(task: Task, scope: Scope) -> bool:
    """A `no_log` that cannot be rendered errs on the safe side."""
    try:
        return bool(setting(scope, "no_log", task.keywords.no_log, False))
    except KplayError:
        return True


class RenderedTask:
    def __init__(
        self,
        play_context: PlayContext,
        cursor: Cursor,
        vertex: Vertex,
        scope: Scope,
        result_hosts: Sequence[HostState] = (),
    ) -> None:
        """`sharers` are the hosts that take the result of a `run_once` task as their own."""
        assert vertex.task
        run_context, keywords = play_context.run_context, vertex.task.keywords
        self._play_context, self._run_context, self._cursor, self._vertex = (
            play_context,
            run_context,
            cursor,
            vertex,
        )
        self.task: Task = vertex.task
        self.scope = scope
        self.host = cursor.state.host
        self.identity = run_context.dependencies.identity
        self.files = run_context.project.loader.files
        self.playbook_dir = self.task.include_context.playbook_dir
        self.verbosity = run_context.options.verbosity
        self.check: bool = setting(scope, "check_mode", keywords.check_mode, run_context.options.check)
        self.diff: bool = setting(scope, "diff", keywords.diff, run_context.options.diff)
        self.no_log = has_no_log(self.task, scope)
        self.delegate = self._delegate()
        self.target = self._target()
        self.on_own_node = self.target is self.host
        self.segment = (
            run_context.report.masked_segment(vertex.segment) if vertex.segment and self.on_own_node else None
        )
        self.module = module_of(self.task, scope, run_context.project.registry)
        with run_context.report.hiding(lambda: self.no_log):
            self.args = arguments_of(self.task, self.module, scope, run_context.project.registry)
        if self.module not in _MODULES_THAT_NEVER_SPLIT:
            splittable = [value for name, value in self.args.items() if name not in _NEVER_SPLIT]
            self.files.secrets.add_words_in(splittable)
        self.began = False  # From here on, an interruption is an outcome to report.
        self.shown: dict[str, Any] = {}
        self.notifies: tuple[str, ...] = ()
        self.clears: tuple[str, ...] = ()
        delegated = self.delegate and setting(scope, "delegate_facts", keywords.delegate_facts, False)
        self.fact_hosts = (
            [run_context.state(self.delegate)]
            if self.delegate and delegated
            else result_hosts or [cursor.state]
        )

    def single_call(self) -> ModuleCall:
        """For a module of which the registry says `is_one_call`."""
        registry = self._run_context.project.registry
        if not registry.is_action(self.module):
            return self.call_for(self.module, self.args)
        action = registry.load(self.module)
        call: ModuleCall = action.prepare(action.Params.parse(self.args, expand_paths=False), self)
        return call

    def find(self, folder: str, name: str) -> Path:
        folders = search_path(self.task)
        if found := find_file(folders, folder, name):
            return found
        nearby = [path.name for base in folders for path in Path(base, folder).glob("*")]
        raise KplayError(
            f"could not find `{name}` on the controller{near_miss(name, nearby)}",
            f"It was looked for in `{folder}` and beside it, under: {', '.join(folders)}.",
            self.task.position,
        )

    def call_for(
        self, module: str, args: Mapping[str, Any], uploads: Mapping[str, bytes | Path] | None = None
    ) -> ModuleCall:
        task, scope = self.task, self.scope
        return ModuleCall(
            module=module,
            args=args,
            uploads=uploads or {},
            title=self._run_context.report.mask(task.title),
            check=self.check,
            diff=self.diff,
            environment=environment_of(task, scope),
            user=self._user(),
            timeout=setting(scope, "timeout", task.keywords.timeout, 0) or None,
            guarded=typed("kplay_guard", scope.get("kplay_guard", True), bool),
            changes=task.changed_when[0] if task.changed_when in ((False,), (True,)) else None,
            notifies=self.notifies,
            clears=self.clears,
        )

    async def send(self, call: ModuleCall) -> Result:
        refuse_unsafe_stop(call, self.target, self._play_context, self._cursor)
        async with self._run_context.connections.connection(self.target, self.segment) as connection:
            if not self.began:
                self._run_context.interruption.check()
            self.began = True
            result = await connection.call(call)
        self.note_pending_handlers(call, result)
        return result

    def note_pending_handlers(self, call: ModuleCall, result: Result) -> None:
        """Keep up with what the node did to its record of owed handlers while it served a call."""
        self._cursor.debts.difference_update(call.clears)
        self._run_context.connections.known_pending_handlers(self.host).difference_update(call.clears)
        if result.changed and not result.failed:
            self._cursor.debts.update(call.notifies)

    async def disconnect(self, close_reason: CloseReason) -> None:
        await self._run_context.connections.disconnect(self.target, close_reason)

    async def keep_node(self) -> None:
        (await self._run_context.dependencies.transport_for(self._subject)).keep(self._subject)

    async def cluster(self) -> "Cluster":
        return await self._run_context.dependencies.cluster()

    async def sleep(self, seconds: float) -> None:
        self.began = True
        await self._run_context.interruption.sleep(seconds)

    async def wait_for_job(self, seconds: float) -> None:
        """A background job is a running task, which only the second Ctrl-C gives up on."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self._run_context.interruption.cancel.wait(), seconds)
            raise Interrupted

    async def unless_stopped(self, work: Awaitable[T]) -> T:
        return await self._run_context.interruption.unless_stopped(work)

    async def ask(self, prompt: str, echo: bool = True) -> str | None:
        return await self._run_context.interruption.unless_stopped(
            self._run_context.dependencies.ask(prompt, echo)
        )

    def progress(self, message: str, lasting: bool = False) -> None:
        self._run_context.report.progress(self.host.name, message, lasting)

    def show(self, values: Mapping[str, Any]) -> None:
        self.shown |= values

    def leave_notice(self, topic: str, notice: str | None) -> bool:
        notices = self._run_context.state(self._subject).notices
        earlier = notices.pop(topic, None)
        if notice is not None:
            notices[topic] = notice
        return earlier is not None

    def set_variables(self, variables: Mapping[str, Any], *, from_file: bool = False) -> None:
        guesswork = not self._vertex.reads.isdisjoint(self._cursor.state.unsure)
        for state in self.fact_hosts:
            (state.included if from_file else state.assigned).update(variables)
            (state.unsure.update if guesswork else state.unsure.difference_update)(variables)

    def add_to_group(self, group: str, parents: list[str]) -> bool:
        return self._run_context.inventory.add_to_group(self.host, group, parents)

    @property
    def _subject(self) -> Host:
        """The node that a cluster action is about, even if the task is delegated to the controller."""
        return self.target if self.target.node else self.host

    def _delegate(self) -> Host | None:
        written, inventory = self.task.keywords.delegate_to, self._run_context.inventory
        name = setting(self.scope, "delegate_to", written, None)
        if name is None:
            return None
        if host := inventory.host(name):
            return host
        cause = f"cannot delegate to `{name}`, which is no node{near_miss(name, inventory.hosts)}"
        raise Unreachable(
            f"`delegate_to` names no node; the name is {CENSORED}" if self.no_log else cause,
            f"Name a node as `kplay nodes` shows it, or `{LOCALHOST}`.",
            position_of(written),
        )

    def _target(self) -> Host:
        host = self.delegate or self.host
        connection = setting(self.scope, "connection", self.task.keywords.connection, "kplay")
        if not self.delegate and (chosen := self.scope.get("ansible_connection")) != "kplay":
            connection = chosen
        return Host(LOCALHOST) if check_connection(connection) == "local" and host.node else host

    def _user(self) -> str | None:
        """Whom the module runs as; None for the agent's own user. A variable outranks a keyword."""
        keywords, scope = self.task.keywords, self.scope
        login = (
            self._play_context.variables.scope(self._run_context.state(self.delegate), self.task)
            if self.delegate
            else scope
        )

        def chosen(variable: str, keyword: str, default: Any) -> Any:
            value = setting(login, keyword, login.variables.get(variable), None)
            return setting(scope, keyword, getattr(keywords, keyword), default) if value is None else value

        if chosen("ansible_become", "become", False):
            user = chosen("ansible_become_user", "become_user", "root")
        else:
            user = chosen("ansible_user", "remote_user", None) if self.target.node else None
        is_root = self.target.node is not None or os.geteuid() == 0
        return None if user == "root" and is_root else user or None
