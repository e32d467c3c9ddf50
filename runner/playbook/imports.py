"""The bounds on playbooks, roles and tasks files that bring in one another."""

from collections.abc import Sequence
from pathlib import Path

from runner.model.errors import KplayError
from runner.model.source import Position

MAX_IMPORT_DEPTH = 50


def check_import(path: Path, chain: Sequence[Path], asked_at: Position | None) -> None:
    if path in chain:
        cycle = " -> ".join(str(each) for each in [*chain[chain.index(path) :], path])
        raise KplayError(f"these bring each other in without end: {cycle}", "Break the cycle.", asked_at)
    if len(chain) >= MAX_IMPORT_DEPTH:
        raise KplayError(f"imports and roles may nest at most {MAX_IMPORT_DEPTH} deep", position=asked_at)
