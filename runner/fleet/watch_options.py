"""What the user asked of a watch."""

from dataclasses import dataclass

from runner.inventory.selector import LABEL_KEY
from runner.model.errors import KplayError
from runner.project.options import RunOptions


@dataclass(frozen=True)
class WatchOptions:
    interval: float | None = None
    startup_taint: str | None = None

    def check(self, run: RunOptions) -> None:
        if self.startup_taint is None:
            return
        if not LABEL_KEY.fullmatch(self.startup_taint):
            raise KplayError(
                f"`{self.startup_taint}` is not the key of a taint",
                "Give the key alone, with no value or effect, as in `example.com/unprepared`.",
            )
        if run.partial:
            raise KplayError(
                "--startup-taint says that a node is prepared, which a part of the playbook cannot show",
                "Leave out --tags, --skip-tags and --start-at-task, or write a playbook of just those tasks.",
            )

    def flags(self) -> list[str]:
        given = {"interval": self.interval, "startup-taint": self.startup_taint}
        return [f"--{name}={value}" for name, value in given.items() if value is not None]
