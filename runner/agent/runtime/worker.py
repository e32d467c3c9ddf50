"""The single-threaded process that enters the host and serves requests, one at a time.

It lives outside the pod, so whatever becomes of the pod or the controller, it finishes the task in hand
and leaves the node in order before it exits.
"""

import os
from contextlib import suppress

from runner.agent.result import Failure
from runner.agent.runtime import forks, interrupts
from runner.agent.runtime.batches import Batches
from runner.agent.runtime.frames import Message
from runner.agent.runtime.pipes import Pipe
from runner.agent.runtime.timing import Timing
from runner.agent.runtime.uplink import Uplink
from runner.agent.runtime.visit import Visit

_IDLE_LOOK = 0.5


def main(pipe: Pipe, hello: Message) -> None:
    timing = Timing(**hello["timing"])
    interrupts.reset()
    forks.keep_private(pipe.fd)
    _let_go_of_the_log()
    uplink = Uplink(pipe, timing)
    visit, close = None, {"parting": "DONE"}
    try:
        while not (request := uplink.next_request(_IDLE_LOOK)):
            if uplink.ended:
                return
        visit = Visit(hello, request, timing, uplink)
        uplink.send({"type": "done", "units": visit.units.names, **visit.try_hold()})
        close = _serve(uplink, visit, Batches(uplink, visit, timing)) or close
    except Failure as failure:
        uplink.send({"type": "lost", "reason": str(failure), "remedy": failure.result.remedy})
    except Exception as error:
        with suppress(Exception):
            from traceback import format_exc

            error.add_note(format_exc())
        reason = "\n".join([f"the agent failed: {error!r}", *getattr(error, "__notes__", [])])
        uplink.send({"type": "lost", "reason": reason})
    finally:
        if visit:
            visit.end(close)


def _let_go_of_the_log() -> None:
    """The runtime waits for all who hold the container's output."""
    nowhere = os.open(os.devnull, os.O_RDWR)
    for fd in (0, 1, 2):
        os.dup2(nowhere, fd)
    os.close(nowhere)


def _serve(uplink: Uplink, visit: Visit, batches: Batches) -> Message | None:
    """Returns the request to close, if one came."""
    while not uplink.ended:
        request = uplink.next_request(_IDLE_LOOK)
        visit.note(visit.guard.look_again())
        answer: Message = {}
        if request is None:
            if uplink.silent and visit.wanted:
                raise Failure(
                    "the agent heard nothing from this run, and gave the node to another that waited"
                )
            continue
        match request["type"]:
            case "hold":
                answer = visit.try_hold(request["seconds"], request["dead_run"])
            case "release":
                visit.give_way()
            case "failure":
                answer = visit.late_failure()
            case "run":
                batches.run(request["titles"], request["data"].splitlines())
            case "debts":
                visit.notices += visit.amend_debts(request["owe"], request["settle"])
            case _:
                return request
        uplink.send({"type": "done", **answer})
    return None
