"""What the controller must know of a module besides its parameters. A module declares its own as `TRAITS`."""

from typing import NamedTuple


class Traits(NamedTuple):
    brings_facts: bool = False  # Its result may change any variable that later tasks read.
    gathers_facts: bool = False  # It runs before any fact is known.
    controls_service: bool = False  # It stops and starts the unit that it names.
    runs_command: bool = False  # Its `cmd` or `argv` is a command line.
    only_prints: bool = False  # It needs no node, and changes nothing that another task can see.
    steers_play: bool = False  # It acts on the play itself, and the recap does not count it.
    runs_once: bool = False  # One host runs it for its whole batch.
    never_splits: bool = False  # It takes each argument whole, so it never reports one word of a secret.
    items_are_conditions: bool = False  # A loop item that the author wrote may be run as an expression.
    rendered_later: tuple[str, ...] = ()  # Parameters that keep their text until they are used.
    search_folder: str | None = None  # Where `with_first_found` looks first, if not in `files`.
