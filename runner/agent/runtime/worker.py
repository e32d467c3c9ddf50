"""The single-threaded process that enters the host and serves requests, one at a time.

It lives outside the pod, so whatever becomes of the pod or the controller, it finishes the task in hand
and leaves the node in order before it exits.
"""

import os
from contextlib import suppress

from runner.agent.result import Failure, Result
from runner.agent.runtime import forks, interrupts
from runner.agent.runtime.batches import Batches
from runner.agent.runtime.frames import Message, from_json
from runner.agent.runtime.pipes import Pipe
from runner.agent.runtime.timing import Timing
from runner.agent.runtime.uplink import Uplink
from runner.agent.runtime.visit import Visit

_IDLE_LOOK = 0.5


def main(pipe: Pipe, hello: Message) -> None:
    timing = Timing(**hello["timing"])
    interrupts.reset()
    interrupts.cancel_when_orphaned(timing.orphan)
    forks.keep_private(pipe.fd)
    _let_go_of_the_log()
    uplink = Uplink(pipe, timing)
    visit = Visit(hello, timing, uplink)
    try:
        _serve(uplink, visit)
    except Failure as failure:
        uplink.send({"type": "lost", "reason": str(failure), "remedy": failure.result.remedy})
    except Exception as error:
        with suppress(Exception):
            from traceback import format_exc

            error.add_note(format_exc())
        reason = "\n".join([f"the agent failed: {error!r}", *getattr(error, "__notes__", [])])
        uplink.send({"type": "lost", "reason": reason})
    finally:
        visit.end("DONE")


def _let_go_of_the_log() -> None:
    """The runtime waits for all who hold the container's output."""
    nowhere = os.open(os.devnull, os.O_RDWR)
    for fd in (0, 1, 2):
        os.dup2(nowhere, fd)
    os.close(nowhere)


def _serve(uplink: Uplink, visit: Visit) -> None:
    batches = Batches(uplink, visit)
    while not uplink.ended:
        request = uplink.next_request(_IDLE_LOOK)
        visit.note(visit.guard.look_again() if visit.guard else Result())
        if request is None:
            if uplink.silent and visit.hold and visit.hold.wanted:
                raise Failure(
                    "the agent heard nothing from this run, and gave the node to another that waited"
                )
        elif request["type"] == "open":
            visit.begin(request)
            uplink.send({"type": "done", "debts": visit.debts.owed if visit.debts else []})
        elif request["type"] == "run":
            batches.run(request["titles"], [from_json(line) for line in request["data"].splitlines()])
            uplink.send({"type": "done"})
        elif request["type"] == "debts":
            visit.notices += visit.amend_debts(request["owe"], request["settle"])
            uplink.send({"type": "done"})
        else:
            visit.end(request["parting"])
            uplink.send({"type": "done", "notices": visit.notices})
            return
