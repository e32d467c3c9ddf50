"""The single-threaded process that enters the host and serves requests, one at a time.

It lives outside the pod, so whatever becomes of the pod or the controller, it finishes the task in hand
and leaves the node in order before it exits.
"""

import os
from contextlib import suppress

from runner.agent.process import forks, interrupts
from runner.agent.process.controller_link import ControllerLink
from runner.agent.process.pipes import Pipe
from runner.agent.protocol.frames import Message
from runner.agent.protocol.python_build import PythonBuild
from runner.agent.protocol.timing import Timing
from runner.agent.result import Failure
from runner.agent.server.node_session import NodeSession
from runner.agent.server.pipelines import Pipelines

_IDLE_LOOK = 0.5


def main(pipe: Pipe, hello: Message) -> None:
    timing = Timing(**hello["timing"])
    interrupts.reset()
    forks.keep_private(pipe.fd)
    _let_go_of_the_log()
    controller = ControllerLink(pipe, timing)
    session, close = None, {"close_reason": "UNFINISHED"}
    try:
        while not (request := controller.next_request(_IDLE_LOOK)):
            if controller.ended:
                return
        session = NodeSession(hello, request, timing, controller)
        about = {"units": session.units.names, "python": PythonBuild.current(), "platform": session.platform}
        controller.send({"type": "done", **about, **session.try_hold()})
        close = _serve(controller, session, Pipelines(controller, session, timing)) or close
    except Failure as failure:
        controller.send({"type": "lost", "reason": str(failure), "remedy": failure.result.remedy})
    except Exception as error:
        with suppress(Exception):
            from traceback import format_exc

            error.add_note(format_exc())
        reason = "\n".join([f"the agent failed: {error!r}", *getattr(error, "__notes__", [])])
        controller.send({"type": "lost", "reason": reason})
    finally:
        if session:
            session.end(close)


def _let_go_of_the_log() -> None:
    """The container runtime waits for all who hold the container's output."""
    nowhere = os.open(os.devnull, os.O_RDWR)
    for fd in (0, 1, 2):
        os.dup2(nowhere, fd)
    os.close(nowhere)


def _serve(controller: ControllerLink, session: NodeSession, pipelines: Pipelines) -> Message | None:
    """Returns the request to close, if one came."""
    while not controller.ended:
        request = controller.next_request(_IDLE_LOOK)
        if request:
            session.note_request()
        session.note(session.guard.look_again())
        answer: Message = {}
        if request is None:
            if controller.silent and session.wanted:
                raise Failure(
                    "the agent heard nothing from this run, and gave the node to another that waited"
                )
            continue
        match request["type"]:
            case "hold":
                answer = session.try_hold(request["seconds"], request["dead_run"])
            case "release":
                session.give_way()
            case "failure":
                answer = session.report_earlier_agents_failure()
            case "run":
                pipelines.run(request["titles"], request["data"].splitlines())
            case "pending_handlers":
                session.notices += session.amend_pending_handlers(request["add"], request["clear"])
            case _:
                return request
        controller.send({"type": "done", **answer})
    return None
