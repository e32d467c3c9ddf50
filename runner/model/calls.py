"""How the engine asks a node to do something, whatever carries the request."""

import os
from collections.abc import AsyncIterator, Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path
from typing import Any, Literal, Protocol

from runner.agent.ansible.payload import Launch
from runner.agent.progress import Follow
from runner.agent.protocol.python_build import PythonBuild
from runner.agent.result import Result
from runner.model.hosts import Host


@dataclass(frozen=True, slots=True)
class RunIdentity:
    id: str
    user: str  # Who started the run, for audit lines and for naming a node's holder.
    playbook: str
    check: bool = False  # A dry run holds a node only for a call that runs for real.
    hold_timeout: float = 300  # Seconds to wait for a node that another run holds.
    keep_undo: float = 0  # Seconds for which each node keeps what `kplay undo` needs.
    holds: bool = True  # Or it works beside whichever run holds the node, and keeps no undo.
    command: str = ""  # What the user typed for `exec` or `cp`. Only the node's journal gets it.


class Streams(Protocol):
    """The controller's end of a running call's stdin, stdout and stderr."""

    async def read(self) -> bytes | os.terminal_size:
        """More for stdin, nothing at its end, or the terminal's new size. Only an attached call asks."""

    async def write(self, stream: str, data: bytes) -> None:
        """`stream` is `stdout` or `stderr`. An attached call is held up for as long as this takes."""


@dataclass(frozen=True, slots=True)
class ModuleCall:
    module: str
    args: Mapping[str, Any]
    uploads: Mapping[str, bytes | Path] = field(default_factory=dict)  # Sent only if the module reads them.
    title: str = ""  # For the audit line: the task's name as written, so never a rendered secret.
    check: bool = False
    diff: bool = False
    environment: Mapping[str, str] = field(default_factory=dict)
    user: str | None = None
    sudo_user: str | None = None  # Who would have logged in under Ansible, and then become the task's user.
    folder: str | None = None  # The working folder, if it is not the agent's or the user's own.
    timeout: float | None = None
    async_limit: int | None = None  # Run in the background for at most so many seconds.
    changes: bool | None = None  # A constant `changed_when`, which the node's journal follows.
    continue_on_failure: bool = False  # A failure does not end the pipeline.
    # Sent ahead in check mode, and its result may be dropped. With `converged`, a change ends the pipeline.
    prediction: Literal["all", "converged"] | None = None
    guarded: bool = True  # The node brings back a kubelet or runtime that this call leaves down.
    hides_content: bool = False  # The files that it changes may hold a secret, so their undo shows no diff.
    ansible: Launch | None = None  # For one of Ansible's modules, whose code is among the uploads.
    wheels: Callable[[PythonBuild], Path] | None = None  # Gives an upload for the agent's Python. It is slow.
    notifies: tuple[str, ...] = ()  # Pending handlers that the node adds if this call changes something.
    clears: tuple[str, ...] = ()  # Those that it drops as this call starts.
    attached: bool = False  # `module` names one of `agent/attached/programs.py`, which uses `streams`.
    follow: Follow | None = None  # What of a command's output goes to `streams` while it runs.
    streams: Streams | None = field(default=None, compare=False)


class CloseReason(Enum):
    """Why a connection closes, which decides whether the run keeps its hold on the node."""

    DONE = auto()
    UNFINISHED = auto()  # The host failed or was interrupted, so the node keeps the run's old files.
    NEXT_JOB = auto()
    REBOOT = auto()

    @property
    def keeps_hold(self) -> bool:
        return self in (CloseReason.NEXT_JOB, CloseReason.REBOOT)


class Connection(Protocol):
    """One agent. Requests run one at a time, in order; several callers may wait their turn.

    Each raises Unreachable if the request certainly did not start, and UnknownOutcome if it may have.
    """

    units: Collection[str]  # The systemd units that run the node's kubelet and runtime, or may.
    platform: Mapping[str, Any]  # What the agent found on the node: the variable `kplay_platform`.

    @property
    def pending_handlers(self) -> Collection[str]:
        """Those that the node had on record when the agent started."""

    def take_late_failure(self) -> Result | None:
        """What the guard did after the last call had ended. It is known once the connection is closed."""

    async def call(self, call: ModuleCall) -> Result: ...

    def pipeline(self, calls: Sequence[ModuleCall]) -> AsyncIterator[Result]:
        """Run calls in one round trip. It ends early after a failure, a result with facts, or `halt`."""

    async def amend_pending_handlers(
        self, add: Collection[str] = (), clear: Collection[str] = ()
    ) -> None: ...

    async def halt(self) -> None:
        """Let the running call finish, and start no other call of its pipeline."""

    async def cancel(self) -> None:
        """Stop the running call, which then fails as cancelled. A package manager is left to finish."""

    async def close(self, close_reason: CloseReason = CloseReason.DONE) -> Sequence[str]:
        """End the agent and its Job. Never raises; returns what the user must know about the node."""


class Transport(Protocol):
    async def open(self, host: Host, segment: str, together: bool = False) -> Connection:
        """Start an agent for the Job segment of that title, or raise Unreachable.

        Nodes that are opened `together`, at about the same time, are all held before any is returned.
        """

    async def keep(self, host: Host) -> None:
        """Return once the host is protected from scale-down, for work during which it has no agent."""

    async def rollback_of_lost_agent(self, host: Host) -> Result | None:
        """An agent that loses its pod goes on guarding the node. Wait for what comes of that."""


class Stream(Protocol):
    """Bytes to and from an agent. Raises ConnectionError once it is cut."""

    async def send(self, data: bytes) -> None: ...

    async def receive(self) -> bytes: ...

    async def close(self) -> None: ...


class AgentEndpoint(Protocol):
    """The way to one agent, which outlives any one stream."""

    identity: str  # The pod's UID. The agent refuses a session meant for another pod.

    async def dial(self) -> Stream:
        """Open a new stream. ConnectionError means try again; Unreachable means that trying cannot help."""

    async def gone(self) -> str:
        """Wait until the agent is known to be gone for good, and say why."""

    async def release(self) -> None:
        """Remove the Job or the process. Never raises."""
