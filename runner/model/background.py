"""Blocking work in a thread that may be abandoned."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextvars import copy_context
from typing import TypeVar

T = TypeVar("T")


def in_background(work: Callable[[], T]) -> Future[T]:
    result: Future[T] = Future()
    result.set_running_or_notify_cancel()

    def run() -> None:
        try:
            result.set_result(work())
        except BaseException as error:
            result.set_exception(error)

    # A daemon, which an executor's thread is not: abandoned work must not delay the exit.
    threading.Thread(target=copy_context().run, args=(run,), daemon=True).start()
    return result
