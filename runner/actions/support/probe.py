"""Tries to reach a node that may be down."""

import asyncio
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from runner.actions.support.context import ActionContext
from runner.agent.result import Result
from runner.model.calls import CloseReason
from runner.model.errors import UnknownOutcome, Unreachable

SHORTEST_TRY = 30  # Values chosen for an SSH handshake would never let a pod start.
CONNECT_TIMEOUT = f"Seconds for one try to reach the node, and no fewer than {SHORTEST_TRY}."


class Probe:
    def __init__(
        self, context: ActionContext, connect_timeout: int | None, close_reason: CloseReason
    ) -> None:
        self.trouble = ""  # Why the last try failed.
        self._context, self._close_reason = context, close_reason
        self._limit = max(connect_timeout, SHORTEST_TRY) if connect_timeout else None

    async def ask(self, module: str, args: Mapping[str, Any]) -> Result | None:
        """None if the node does not answer. The call must be harmless to repeat."""
        call = replace(self._context.call_for(module, args), notifies=())
        try:
            async with asyncio.timeout(self._limit):
                result = await self._context.send(call)
        except (Unreachable, UnknownOutcome) as error:
            self.trouble = error.message
        except TimeoutError:
            self.trouble = f"the node did not answer within {self._limit} s"
        else:
            self.trouble = ""
            return result
        await self._context.disconnect(self._close_reason)  # So that the next try starts afresh.
        return None
