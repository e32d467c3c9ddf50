"""Runs the calls of one request in order, and reports each as it ends."""

from collections.abc import Callable

from runner.agent.context import preserve_nothing
from runner.agent.host.os_release import immutable_system
from runner.agent.nsenter import image_pinning, login
from runner.agent.process.controller_link import ControllerLink
from runner.agent.protocol.frames import Message, from_json
from runner.agent.protocol.timing import Timing
from runner.agent.result import Failure, Result
from runner.agent.server import audit, module_calls
from runner.agent.server.module_calls import Fetch
from runner.agent.server.node_session import NodeSession
from runner.agent.server.task_process import TaskProcess
from runner.agent.state import async_tasks


class Pipelines:
    def __init__(self, controller: ControllerLink, session: NodeSession, timing: Timing) -> None:
        self._controller = controller
        self._session = session
        self._process = TaskProcess(controller, timing, self._perform, lambda: session.wanted)
        self._logged_in = False  # In the task process: its environment is that of the host as it is now.
        self._has_all_imports = False

    def run(self, titles: list[str], lines: list[bytes]) -> None:
        guard = self._session.guard
        guard.begin_pipeline()
        for number, (title, line) in enumerate(zip(titles, lines, strict=True), 1):
            call = from_json(line)
            result = self._call(title, call, line)
            last = number == len(lines) or result.ends_pipeline(call["continue_on_failure"])
            guard.after_call(call, result, last)
            if result.rolled_back:  # Its environment may come from a file that is gone now.
                self._process.stop()
            if last:
                self._session.release_if_dry_run()
            self._report(title, call, result, last)
            if last:
                return
            if result.ends_pipeline(call["continue_on_failure"]) or not self._may_go_on():
                break
            if not self._has_all_imports and guard.runtime_down:
                image_pinning.import_all_that_modules_use()
                self._process.stop()
                self._has_all_imports = True
        self._session.note(guard.end_pipeline())
        self._session.release_if_dry_run()

    def _may_go_on(self) -> bool:
        """No call starts for a controller that may be dead, unless it is the pipeline that keeps it away."""
        controller, session = self._controller, self._session
        controller.listen()
        while not (controller.halted or controller.present or session.guard.unit_down):
            if controller.ended or (controller.silent and session.wanted):
                raise Failure("the agent lost touch with this run, and gave up the rest of its tasks")
            controller.listen(0.5)
        return not controller.halted

    def _call(self, title: str, call: Message, line: bytes) -> Result:
        session = self._session
        if late_failure := session.take_late_failure():
            late_failure.values["msg"] = (
                f"This task did not run. After an earlier one, {late_failure.values['msg']}"
            )
            return late_failure
        if not call["check"] and (refusal := session.hold_for_real_call()):
            return refusal
        self._controller.listen()
        if self._controller.cancelled:
            return module_calls.cancelled()
        session.guard.before_call(call)
        if call["check"]:
            return self._process.run(title, line)
        warnings = session.amend_pending_handlers(clear=call["clears"])
        try:
            result = self._process.run(title, line)
        except Failure:
            session.guard.after_call(call, Result(failed=True), last=False)
            raise
        if result.changed and not result.failed:
            warnings += session.amend_pending_handlers(add=call["notifies"])
        result.warnings += warnings
        return result

    def _perform(self, title: str, call: Message, fetch: Fetch, say: Callable[[str], None]) -> Result:
        """Runs in the task process."""
        undo = None if call["check"] else self._session.undo
        # Again after each change, so that a task sees the same whichever Job it runs in.
        if self._session.on_host and not self._logged_in:
            login.log_in_as_root()
        if call["async_limit"] and not call["check"] and "refusal" not in call:
            return async_tasks.start(lambda: self._run_async(title, call))
        preserve = (undo.preserve if call["guarded"] else undo.preserve_if_possible) if undo else None
        result = module_calls.execute(
            call, module_calls.ModuleServices(fetch, preserve or preserve_nothing, say)
        )
        result.warnings += undo.take_warnings() if undo else []
        self._logged_in = call["check"] or not result.changed
        return result

    def _run_async(self, title: str, call: Message) -> bytes:
        """Runs in the task's own process, which has no controller and guards the node by itself."""

        def fetch(upload: int, offset: int) -> bytes:
            raise Failure("a task with `async` cannot be sent a large file", "Copy it in an earlier task.")

        guard, limit = self._session.guard_for_async_task(), call["async_limit"]
        guard.begin_pipeline()
        result = module_calls.execute(
            {**call, "timeout": limit}, module_calls.ModuleServices(fetch, preserve_nothing)
        )
        if result.values.pop("timedout", None):
            result.values["msg"] = f"async task did not complete within the requested time - {limit}s"
        if self._session.on_host:
            login.use_plain_environment()
        guard.after_call({**call, "async_limit": None}, result, last=True)
        self._session.journal(title, f"job-{audit.outcome(result, call['changes'])}")
        return module_calls.pack(result)

    def _report(self, title: str, call: Message, result: Result, last: bool) -> None:
        if result.failed and self._session.on_host:
            _name_immutable_system(result)
        data = module_calls.pack(result)
        outcome = audit.outcome(result, call["changes"])
        if (audit.is_change(result, call["changes"]) or result.rolled_back) and not call["check"]:
            self._session.journal(title, outcome)
        # The last one leaves together with `done`.
        (self._controller.queue if last else self._controller.send)(
            {"type": "result", "outcome": outcome, "data": data}
        )


def _name_immutable_system(result: Result) -> None:
    system = immutable_system()
    if system and system not in f"{result.values.get('msg')} {result.remedy}":
        advice = (
            f"This node runs {system}, an immutable system: most of it is changed only through its image "
            "or its machine configuration."
        )
        result.remedy = f"{advice} {result.remedy}" if result.remedy else advice
