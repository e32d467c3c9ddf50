"""What an action may know and do."""

from collections.abc import Awaitable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from runner.agent.result import Result
from runner.model.calls import CloseReason, ModuleCall, RunIdentity
from runner.model.hosts import Host
from runner.model.tasks import Task
from runner.playbook.files import Files
from runner.template import Scope

if TYPE_CHECKING:
    from runner.kube import Cluster

T = TypeVar("T")


class CallContext(Protocol):
    """What `prepare` gets. It may be called before the tasks ahead of it have run."""

    task: Task  # As it was written.
    host: Host  # Whose variables the task sees.
    target: Host  # Where it runs: the same, unless it is delegated.
    scope: Scope
    check: bool
    diff: bool
    no_log: bool  # Its result is hidden; what it says on the way must be, too.
    files: Files
    playbook_dir: Path

    def find(self, folder: str, name: str) -> Path:
        """A file or folder of the role or playbook, looked for in `folder` ("files", "templates") first."""

    def call_for(
        self, module: str, args: Mapping[str, Any], uploads: Mapping[str, bytes | Path] | None = None
    ) -> ModuleCall:
        """A call of a node module that carries the task's user, environment, check mode and time limit."""


class ActionContext(CallContext, Protocol):
    """What `run` gets."""

    verbosity: int
    identity: RunIdentity

    async def send(self, call: ModuleCall) -> Result:
        """Run a call on the target, in a new Job if it has none."""

    async def disconnect(self, close_reason: CloseReason) -> None:
        """End the target's Job."""

    async def keep_node(self) -> None:
        """Mark the task's node against scale-down, as a Job on it would."""

    async def cluster(self) -> "Cluster": ...

    async def sleep(self, seconds: float) -> None:
        """Wait, but raise Interrupted as soon as the user interrupts the run."""

    async def unless_stopped(self, work: Awaitable[T]) -> T:
        """The same for any wait on the cluster, which is then cancelled."""

    async def ask(self, prompt: str, echo: bool = True) -> str | None:
        """A line from the user, or None without a terminal."""

    def progress(self, message: str, lasting: bool = False) -> None:
        """Say what the task is waiting for."""

    def show(self, values: Mapping[str, Any]) -> None:
        """Print these with the result, at any verbosity."""

    def leave_notice(self, topic: str, notice: str | None) -> bool:
        """Set or withdraw a line that the recap shows for the task's node, and say if there was one."""

    def set_variables(self, variables: Mapping[str, Any], *, from_file: bool = False) -> None:
        """Keep variables for the rest of the run, at the rank of `set_fact` or of `include_vars`."""

    def set_stats(self, data: Mapping[str, Any], *, per_host: bool, aggregate: bool) -> None:
        """Keep values for the end of the run."""

    def add_to_group(self, group: str, parents: list[str]) -> bool:
        """Put the host in a group, and say whether that was new."""

    def add_host(self, name: str, groups: list[str], variables: Mapping[str, Any]) -> bool:
        """Put any host in the inventory and in groups, and say whether that changed something."""
