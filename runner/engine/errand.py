"""One item of one task on one host, rendered. To an action, it is the ActionContext."""

import asyncio
import os
from collections.abc import Awaitable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from runner.agent.result import Result
from runner.engine.arguments import arguments_of, environment_of, module_of, setting
from runner.engine.cursor import Cursor
from runner.engine.interruption import Interrupted, T
from runner.engine.reporter import CENSORED
from runner.engine.scene import Scene
from runner.engine.state import HostState
from runner.engine.stops import refuse_unsafe_stop
from runner.engine.variables import search_path
from runner.model.calls import ModuleCall, Parting
from runner.model.errors import KplayError, Unreachable, near_miss
from runner.model.hosts import LOCALHOST, Host
from runner.model.source import position_of
from runner.model.tasks import Task
from runner.plan.graph import Vertex
from runner.playbook.keywords import check_connection, typed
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


class Errand:
    def __init__(
        self, scene: Scene, cursor: Cursor, vertex: Vertex, scope: Scope, sharers: Sequence[HostState] = ()
    ) -> None:
        """`sharers` are the hosts that take the result of a `run_once` task as their own."""
        assert vertex.task
        stage, keywords = scene.stage, vertex.task.keywords
        self._scene, self._stage, self._cursor, self._vertex = scene, stage, cursor, vertex
        self.task: Task = vertex.task
        self.scope = scope
        self.host = cursor.state.host
        self.identity = stage.world.identity
        self.files = stage.project.library.files
        self.playbook_dir = self.task.surroundings.playbook_dir
        self.verbosity = stage.options.verbosity
        self.check: bool = setting(scope, "check_mode", keywords.check_mode, stage.options.check)
        self.diff: bool = setting(scope, "diff", keywords.diff, stage.options.diff)
        self.no_log = has_no_log(self.task, scope)
        self.delegate = self._delegate()
        self.target = self._target()
        self.on_own_node = self.target is self.host
        self.link = stage.report.masked_link(vertex.link) if vertex.link and self.on_own_node else None
        self.module = module_of(self.task, scope, stage.project.catalog)
        with stage.report.hiding(lambda: self.no_log):
            self.args = arguments_of(self.task, self.module, scope, stage.project.catalog)
        if self.module not in _MODULES_THAT_NEVER_SPLIT:
            splittable = [value for name, value in self.args.items() if name not in _NEVER_SPLIT]
            self.files.secrets.add_words_in(splittable)
        self.began = False  # From here on, an interruption is an outcome to report.
        self.shown: dict[str, Any] = {}
        self.owes: tuple[str, ...] = ()
        self.settles: tuple[str, ...] = ()
        delegated = self.delegate and setting(scope, "delegate_facts", keywords.delegate_facts, False)
        self.keepers = (
            [stage.state(self.delegate)] if self.delegate and delegated else sharers or [cursor.state]
        )

    def single_call(self) -> ModuleCall:
        """For a module of which the catalog says `is_one_call`."""
        catalog = self._stage.project.catalog
        if not catalog.is_action(self.module):
            return self.call_for(self.module, self.args)
        action = catalog.load(self.module)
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
            title=self._stage.report.mask(task.title),
            check=self.check,
            diff=self.diff,
            environment=environment_of(task, scope),
            user=self._user(),
            timeout=setting(scope, "timeout", task.keywords.timeout, 0) or None,
            guarded=typed("kplay_guard", scope.get("kplay_guard", True), bool),
            changes=task.changed_when[0] if task.changed_when in ((False,), (True,)) else None,
            owes=self.owes,
            settles=self.settles,
        )

    async def send(self, call: ModuleCall) -> Result:
        refuse_unsafe_stop(call, self.target, self._scene, self._cursor)
        async with self._stage.pool.connection(self.target, self.link) as connection:
            if not self.began:
                self._stage.interruption.check()
            self.began = True
            result = await connection.call(call)
        self.note_debts(call, result)
        return result

    def note_debts(self, call: ModuleCall, result: Result) -> None:
        """Keep up with what the node did to its record of owed handlers while it served a call."""
        self._cursor.debts.difference_update(call.settles)
        self._stage.pool.known_debts(self.host).difference_update(call.settles)
        if result.changed and not result.failed:
            self._cursor.debts.update(call.owes)

    async def disconnect(self, parting: Parting) -> None:
        await self._stage.pool.disconnect(self.target, parting)

    async def keep_node(self) -> None:
        (await self._stage.world.transport_for(self._subject)).keep(self._subject)

    async def cluster(self) -> "Cluster":
        return await self._stage.world.cluster()

    async def sleep(self, seconds: float) -> None:
        self.began = True
        await self._stage.interruption.sleep(seconds)

    async def wait_for_job(self, seconds: float) -> None:
        """A background job is a running task, which only the second Ctrl-C gives up on."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self._stage.interruption.cancel.wait(), seconds)
            raise Interrupted

    async def unless_stopped(self, work: Awaitable[T]) -> T:
        return await self._stage.interruption.unless_stopped(work)

    async def ask(self, prompt: str, echo: bool = True) -> str | None:
        return await self._stage.interruption.unless_stopped(self._stage.world.ask(prompt, echo))

    def progress(self, message: str, lasting: bool = False) -> None:
        self._stage.report.progress(self.host.name, message, lasting)

    def show(self, values: Mapping[str, Any]) -> None:
        self.shown |= values

    def leave_notice(self, topic: str, notice: str | None) -> bool:
        notices = self._stage.state(self._subject).notices
        earlier = notices.pop(topic, None)
        if notice is not None:
            notices[topic] = notice
        return earlier is not None

    def set_variables(self, variables: Mapping[str, Any], *, from_file: bool = False) -> None:
        guesswork = not self._vertex.reads.isdisjoint(self._cursor.state.unsure)
        for state in self.keepers:
            (state.included if from_file else state.assigned).update(variables)
            (state.unsure.update if guesswork else state.unsure.difference_update)(variables)

    def add_to_group(self, group: str, parents: list[str]) -> bool:
        return self._stage.inventory.add_to_group(self.host, group, parents)

    @property
    def _subject(self) -> Host:
        """The node that a cluster action is about, even if the task is delegated to the controller."""
        return self.target if self.target.node else self.host

    def _delegate(self) -> Host | None:
        written, inventory = self.task.keywords.delegate_to, self._stage.inventory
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
            self._scene.variables.scope(self._stage.state(self.delegate), self.task)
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
