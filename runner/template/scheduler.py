"""Keeps templates from holding up the event loop, which carries the heartbeats, and stops runaway ones.

A template is rendered in place, so a quick one costs nothing more. A timer signal suspends one that
computes for long; unlike a thread or a counter, that also reaches into a regular expression.
A lookup that waits does so `in_thread`, while its template is suspended.
"""

import asyncio
import os
import signal
import threading
from collections.abc import Callable, Coroutine, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from time import monotonic
from traceback import walk_stack
from types import FrameType
from typing import Any, TypeVar

from runner.model.background import in_background
from runner.template import blocking, suspension
from runner.template.blocking import SCHEDULER, TemplateStopped
from runner.template.render_stack import STACK
from runner.template.suspension import Suspendable, can_suspend, suspend_for, suspendable_task

T = TypeVar("T")

_TICK = 0.02  # Seconds of processor time between two signals.
_TURN_TICKS = 5  # How long all templates together may keep the loop from turning.
_FAIR_TICKS = 10  # What a template gets even past its limit, since it may have stood in line behind others.
_PAUSE = 0.005  # Seconds for which a suspended template leaves the loop to others.
_POLL = 0.1  # Seconds between two looks at the limit, while a lookup waits.
_GRACE = 1  # Seconds that a template may take in a run that has been interrupted.
_THREADS = min(32, (os.cpu_count() or 1) + 4)


class _Stop(BaseException):
    """Carries a TemplateStopped past `default`, `errors='ignore'` and all else that takes an Exception."""


class _Scheduler:
    def __init__(self, interrupted: asyncio.Event) -> None:
        self.interrupted = interrupted
        self.ended = False
        self.threads = asyncio.Semaphore(_THREADS)
        self._loop = asyncio.get_running_loop()
        self._ticks = 0  # Since the loop last turned.

    @property
    def overdue(self) -> bool:
        return self._ticks >= _TURN_TICKS

    def run(self, limit: Callable[[], float], function: Callable[..., T], *args: Any) -> T:
        if _RENDER.get() or not can_suspend():
            return function(*args)
        if self.overdue:
            suspend_for(self.let_loop_turn())
        stack, token = STACK.get(), _RENDER.set(_Render(self, limit))
        try:
            return function(*args)
        except _Stop as stop:
            STACK.set(stack)  # The signal may have come between a push and its `try`.
            raise stop.args[0] from None
        finally:
            _RENDER.reset(token)

    def in_thread(self, work: Callable[[], T]) -> T:
        render = _RENDER.get()
        return render.in_thread(work) if render else work()

    def wait_for(self, future: Future[T]) -> T:
        if not can_suspend():
            return future.result()
        render = _RENDER.get()
        return render.wait_for(future) if render else suspend_for(asyncio.wrap_future(future))

    async def let_loop_turn(self, pause: float = 0) -> None:
        await asyncio.sleep(pause)
        while self.overdue:  # noqa: ASYNC110 (an Event would wake all that wait in the same turn)
            await asyncio.sleep(0)

    def tick(self, _signal: int, frame: FrameType | None) -> None:
        if not self._ticks:
            self._loop.call_soon_threadsafe(self._turned)
        self._ticks += 1
        if can_suspend() and (render := _RENDER.get()):
            render.ticks += 1
            if self.overdue and _is_safe_to_suspend(frame):
                render.give_way()

    def _turned(self) -> None:
        self._ticks = 0


class _Render:
    """One template, with all the variables and lookups that it reaches."""

    def __init__(self, scheduler: _Scheduler, limit: Callable[[], float]) -> None:
        self.ticks = 0
        self._scheduler = scheduler
        self._read_limit = limit
        self._limit: float | None = None  # Read only once the template has proved slow.
        self._slow_since = 0.0

    def give_way(self) -> None:
        self._slow_since = self._slow_since or monotonic()
        self._suspend_for(self._give_way())

    def in_thread(self, work: Callable[[], T]) -> T:
        return self._suspend_for(self._in_thread(work))

    def wait_for(self, future: Future[T]) -> T:
        self._slow_since = self._slow_since or monotonic()
        return self._suspend_for(self._wait_for(future))

    def _suspend_for(self, waiting: Coroutine[Any, Any, T]) -> T:
        token = _RENDER.set(None)
        try:
            return suspend_for(waiting)
        finally:
            _RENDER.reset(token)

    async def _give_way(self) -> None:
        if self.ticks >= _FAIR_TICKS:
            self._obey_limit()
        await self._scheduler.let_loop_turn(_PAUSE)
        self._obey_interruption()

    async def _in_thread(self, work: Callable[[], T]) -> T:
        queued = monotonic()
        async with self._scheduler.threads:
            self._slow_since = self._slow_since or queued
            self._obey_interruption()
            self._slow_since += monotonic() - queued
            return await self._wait_for(in_background(work))

    async def _wait_for(self, future: Future[T]) -> T:
        result = asyncio.wrap_future(future)
        try:
            while not (await asyncio.wait([result], timeout=_POLL))[0]:
                self._obey_limit()
                self._obey_interruption()
        finally:
            result.cancel()
        return result.result()

    def _obey_limit(self) -> None:
        if self._limit is None:
            self._limit = self._read_limit()
        if 0 < self._limit < monotonic() - self._slow_since:
            message = f"The template did not finish in {self._limit:g} seconds"
            remedy = "Look for a runaway loop, regular expression or lookup, or raise the task's `timeout`."
            raise _Stop(TemplateStopped(message, remedy))

    def _obey_interruption(self) -> None:
        interrupted = self._scheduler.interrupted.is_set() and monotonic() - self._slow_since > _GRACE
        if interrupted or self._scheduler.ended:
            message = "The run was interrupted while this template was being rendered"
            raise _Stop(TemplateStopped(message, "Look for a runaway loop, regular expression or lookup."))


_RENDER: ContextVar[_Render | None] = ContextVar("render", default=None)


async def scheduling_templates(main: Coroutine[Any, Any, T], interrupted: asyncio.Event) -> T:
    """Await `main`. No template in it, or in a task that it starts, holds up the loop."""
    if SCHEDULER.get():
        return await main
    loop, scheduler = asyncio.get_running_loop(), _Scheduler(interrupted)
    token = SCHEDULER.set(scheduler)
    loop.set_task_factory(suspendable_task)
    try:
        # Only the main thread gets signals.
        with (
            _timer(scheduler.tick) if threading.current_thread() is threading.main_thread() else nullcontext()
        ):
            return await Suspendable(main)
    finally:
        scheduler.ended = True  # Without the timer, nothing could stop a template that is still suspended.
        loop.set_task_factory(None)
        SCHEDULER.reset(token)


@contextmanager
def _timer(tick: Callable[[int, FrameType | None], None]) -> Iterator[None]:
    signal.signal(signal.SIGVTALRM, tick)
    signal.setitimer(signal.ITIMER_VIRTUAL, _TICK, _TICK)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, signal.SIG_IGN)


def _is_safe_to_suspend(frame: FrameType | None) -> bool:
    """Only in a template's own work: other parts of kplay, and an import, expect to run undisturbed."""
    modules = [each.f_globals.get("__name__") or "" for each, _ in walk_stack(frame)]
    innermost = next(module for module in modules if module.startswith("runner."))
    return (
        innermost.startswith("runner.template.")
        and innermost not in (__name__, suspension.__name__, blocking.__name__)
        and not any(module.startswith("importlib") for module in modules)
    )
