"""Runs the calls of one request in order, and reports each as it ends."""

from runner.agent.context import preserve_nothing
from runner.agent.host.os_release import immutable_system
from runner.agent.result import Failure, Result
from runner.agent.runtime import audit, jobs, moving, tasks
from runner.agent.runtime.frames import Message
from runner.agent.runtime.uplink import Uplink
from runner.agent.runtime.visit import Visit


class Batches:
    def __init__(self, uplink: Uplink, visit: Visit) -> None:
        self._uplink = uplink
        self._visit = visit

    def run(self, titles: list[str], calls: list[Message]) -> None:
        guard = self._visit.guard
        if guard:
            guard.begin_batch()
        for number, (title, call) in enumerate(zip(titles, calls, strict=True), 1):
            guarded = call["guarded"] and not call["check"] and not call["async_limit"]
            if guard:
                guard.before_call(guarded)
            result = self._perform(title, call)
            last = number == len(calls) or _ends_batch(call, result)
            if guard:
                guard.after_call(guarded, result, last)
            self._report(title, call, result, last)
            if last:
                return
            if _ends_batch(call, result) or not self._may_go_on():
                break
            if guard and guard.runtime_down:
                moving.import_all_that_modules_use()
        if guard:
            self._visit.note(guard.end_batch())

    def _may_go_on(self) -> bool:
        """No call starts for a controller that may be dead, unless it is the batch that keeps it away."""
        uplink, guard = self._uplink, self._visit.guard
        uplink.listen()
        while not (uplink.halted or uplink.present or (guard and guard.unit_down)):
            if uplink.ended or (uplink.silent and self._visit.hold and self._visit.hold.wanted):
                if guard:
                    self._visit.note(guard.end_batch())
                raise Failure("the agent lost touch with this run, and gave up the rest of its tasks")
            uplink.listen(0.5)
        return not uplink.halted

    def _cancelled(self) -> bool:
        self._uplink.listen()
        return self._uplink.cancelled

    def _perform(self, title: str, call: Message) -> Result:
        visit = self._visit
        if setback := visit.setback:
            visit.setback = None
            setback.values["msg"] = f"This task did not run. After an earlier one, {setback.values['msg']}"
            return setback
        services = tasks.Services(self._uplink.fetch, visit.preserve, self._cancelled, self._uplink.say)
        if call["check"]:
            return tasks.execute(call, services)
        warnings = visit.amend_debts(settle=call["settles"])
        if call["async_limit"] and "refusal" not in call:
            result = jobs.start(lambda: self._job(title, call))
        else:
            result = tasks.execute(call, services)
        if result.changed and not result.failed:
            warnings += visit.amend_debts(owe=call["owes"])
        if result.changed:
            visit.refresh()
        result.warnings += warnings
        return result

    def _job(self, title: str, call: Message) -> bytes:
        """Runs in the job's own process, which has no controller and guards the node by itself."""

        def fetch(upload: int, offset: int) -> bytes:
            raise Failure("a task with `async` cannot be sent a large file", "Copy it in an earlier task.")

        if guard := self._visit.guard_for_job() if call["guarded"] else None:
            guard.begin_batch()
        limit = call["async_limit"]
        result = tasks.execute({**call, "timeout": limit}, tasks.Services(fetch, preserve_nothing))
        if result.values.pop("timedout", None):
            result.values["msg"] = f"async task did not complete within the requested time - {limit}s"
        if guard:
            guard.after_call(True, result, last=True)
        self._visit.journal(title, f"job-{audit.outcome(result, call['changes'])}")
        return tasks.pack(result)

    def _report(self, title: str, call: Message, result: Result, last: bool) -> None:
        if result.failed and self._visit.on_host:
            _name_immutable_system(result)
        data = tasks.pack(result)
        outcome = audit.outcome(result, call["changes"])
        if (audit.is_change(result, call["changes"]) or result.rolled_back) and not call["check"]:
            self._visit.journal(title, outcome)
        # The last one leaves together with `done`.
        (self._uplink.queue if last else self._uplink.send)(
            {"type": "result", "outcome": outcome, "data": data}
        )


def _ends_batch(call: Message, result: Result) -> bool:
    return bool(result.facts) or result.rolled_back or (result.failed and not call["carry_on"])


def _name_immutable_system(result: Result) -> None:
    system = immutable_system()
    if system and system not in f"{result.values.get('msg')} {result.remedy}":
        advice = (
            f"This node runs {system}, an immutable system: most of it is changed only through its image "
            "or its machine configuration."
        )
        result.remedy = f"{advice} {result.remedy}" if result.remedy else advice
