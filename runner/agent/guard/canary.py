"""The proof that a restarted kubelet or runtime works: a new pod starts, and its agent answers.

The node asks the controller for such a pod, the canary. Any other new agent on the node is as good.
"""

import os
import re
import time
from contextlib import suppress
from typing import Literal, NamedTuple

from runner.agent.host import processes
from runner.agent.process.controller_link import ControllerLink
from runner.agent.protocol.timing import Timing
from runner.agent.state import storage

Outcome = Literal[
    "started",
    "failed",  # The node was given the pod, and did not start it.
    "full",  # The node has no room for a second pod.
    "over-quota",  # The namespace has no room for it.
    "not-created",  # The cluster made no pod for another reason, which says nothing about the node.
    "silent",  # The controller was not heard.
]

_POLL = 0.2
_POD_LOGS = "/var/log/pods"  # The kubelet makes a pod's folder here before it tries to start the pod.
_AGENT_POD = re.compile(r"_kplay-([a-z0-9-]+-)?[0-9a-f]{10}-[a-z0-9]{5}_")


class Answer(NamedTuple):
    outcome: Outcome
    reason: str = ""


class Canary:
    def __init__(self, dirs: storage.StateDirs, controller: ControllerLink, timing: Timing) -> None:
        self._newest_pod = f"{dirs.volatile}/newest-pod"  # Its time is that pod's start.
        self._controller = controller
        self._timing = timing

    @property
    def controller_gone(self) -> bool:
        return self._controller.ended

    def expect_pods(self) -> None:
        """For the run that holds the node."""
        with suppress(OSError), open(self._newest_pod, "w"):
            os.utime(self._newest_pod, (0, 0))

    def expect_no_more(self) -> None:
        with suppress(OSError):
            os.unlink(self._newest_pod)

    def announce_this_pod(self) -> None:
        """It writes nothing unless a run that holds the node is listening."""
        with suppress(OSError):
            started = processes.started_at(os.getppid())
            if started > os.stat(self._newest_pod).st_mtime:
                os.utime(self._newest_pod, (started, started))

    def pod_started_since(self, moment: float) -> bool:
        with suppress(OSError):
            return os.stat(self._newest_pod).st_mtime > moment
        return False

    def ask(self, restarted_at: float) -> Answer:
        """Waits for as long as the controller is heard, which bounds its own waits."""
        controller, asked_at = self._controller, time.monotonic()
        controller.ask_for_canary()
        while not self.pod_started_since(restarted_at):
            if answer := controller.canary_answer:
                return Answer(answer["outcome"], answer["reason"])
            if time.monotonic() - max(asked_at, controller.heard_at) > self._timing.confirm:
                return Answer("silent")
            controller.listen(_POLL)
        return Answer("started")


def agent_pods() -> set[str]:
    """The pods of kplay's that the kubelet has been given."""
    with suppress(OSError):
        return set(filter(_AGENT_POD.search, os.listdir(_POD_LOGS)))
    return set()
