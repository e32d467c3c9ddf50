"""The bounds on playbooks, roles and tasks files that bring in one another."""

from collections.abc import Sequence
from pathlib import Path

import networkx as nx

from runner.model.errors import KplayError
from runner.model.source import Position

MAX_IMPORT_DEPTH = 50


def check_import(path: Path, chain: Sequence[Path], asked_at: Position | None) -> None:
    """`chain` is the imports that lead to `path`, outermost first."""
    if cycle := _cycle(path, chain):
        named = " -> ".join(map(str, cycle))
        raise KplayError(f"these bring each other in without end: {named}", "Break the cycle.", asked_at)
    if len(chain) >= MAX_IMPORT_DEPTH:
        raise KplayError(f"imports and roles may nest at most {MAX_IMPORT_DEPTH} deep", position=asked_at)


def _cycle(path: Path, chain: Sequence[Path]) -> list[Path]:
    # Only the open imports are edges: with a templated name, a may import b here, and b import a elsewhere.
    brings_in: nx.DiGraph[Path] = nx.DiGraph()
    nx.add_path(brings_in, [*chain, path])
    try:
        edges = nx.find_cycle(brings_in, path)
    except nx.NetworkXNoCycle:
        return []
    return [edges[0][0], *(edge[1] for edge in edges)]
