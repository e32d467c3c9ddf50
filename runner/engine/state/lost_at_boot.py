"""What the recap says of the changes that a node's next boot will lose."""

from collections.abc import Iterator

from runner.agent.spelling import first_few
from runner.engine.state.host_state import HostState
from runner.model.events import Outcome

KEY = "lost_at_boot"  # In a module's result, and the topic of the notice.
NOTE = "lost at boot"

_NAMED = 10


def add_notice(state: HostState, shown: Outcome) -> None:
    """`shown` is what may be printed of a task, so one with `no_log` adds no path."""
    if lost := list(_lost(shown)):
        state.lost_at_boot.update(lost)
        state.notices[KEY] = (
            f"A boot loses these changes: {first_few(sorted(state.lost_at_boot), _NAMED)}. "
            "`kplay watch` makes them again after each boot."
        )


def _lost(outcome: Outcome) -> Iterator[str]:
    for each in (outcome, *outcome.items):
        if NOTE in each.notes:
            yield from map(str, each.values.get(KEY, ["those of a task with `no_log`"]))
