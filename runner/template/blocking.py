"""Where a template does work that may block. Only a run needs `scheduler.py`, which imports asyncio."""

from collections.abc import Callable
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from runner.model.errors import TemplateError

if TYPE_CHECKING:
    from concurrent.futures import Future

T = TypeVar("T")


class TemplateStopped(TemplateError):
    """A template was given up on, for its time limit or for Ctrl-C."""


class Scheduler(Protocol):
    def run(self, limit: Callable[[], float], function: Callable[..., T], *args: Any) -> T: ...

    def in_thread(self, work: Callable[[], T]) -> T: ...

    def wait_for(self, future: "Future[T]") -> T: ...


SCHEDULER: ContextVar[Scheduler | None] = ContextVar("scheduler", default=None)


def scheduled(limit: Callable[[], float], function: Callable[..., T], *args: Any) -> T:
    """Do a template's work. Raises TemplateStopped after `limit()` seconds, unless that is 0."""
    scheduler = SCHEDULER.get()
    return scheduler.run(limit, function, *args) if scheduler else function(*args)


def in_thread(work: Callable[[], T]) -> T:
    """For work that waits, or that computes outside Python. It must render nothing, and may be abandoned."""
    scheduler = SCHEDULER.get()
    return scheduler.in_thread(work) if scheduler else work()


def wait_for(future: "Future[T]") -> T:
    """Its result. During a run, other hosts go on meanwhile, whether or not a template is waiting."""
    scheduler = SCHEDULER.get()
    return scheduler.wait_for(future) if scheduler else future.result()
