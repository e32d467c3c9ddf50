"""Waits in an event loop. Code that has no loop uses `tests.lab.system.wait_for`."""

import asyncio
import inspect
import time


async def until(condition, seconds=60):
    """Polls a function, or a coroutine function, until it returns something true."""
    deadline = time.monotonic() + seconds
    while True:
        answer = condition()
        if await answer if inspect.isawaitable(answer) else answer:
            return
        assert time.monotonic() < deadline, f"it did not happen within {seconds} s"
        await asyncio.sleep(0.03)
