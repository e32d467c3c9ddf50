"""Waits in an event loop. Code that has no loop uses `tests.lab.system.wait_for`."""

import asyncio
import inspect
import time


async def until(condition, seconds=60):
    """Polls a function, or a coroutine function, until it returns something true."""
    start = time.monotonic()
    while True:
        answer = condition()
        if await answer if inspect.isawaitable(answer) else answer:
            return
        waited = time.monotonic() - start
        assert waited < seconds, f"it did not happen within {seconds} s"
        await asyncio.sleep(min(0.01 + waited / 10, 0.25))  # A look at a node starts several processes.
