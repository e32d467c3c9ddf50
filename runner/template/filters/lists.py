"""Filters on lists."""

import itertools
from collections.abc import Iterable
from random import Random, SystemRandom
from typing import Any

from jinja2 import Environment, pass_environment
from jinja2.filters import make_attrgetter

from runner.template.values import is_list, to_bytes
from runner.template.versions import loose_version


class Members:
    """A set that also holds lists and dicts."""

    def __init__(self, members: Iterable[Any] = ()) -> None:
        self._hashable: set[Any] = set()
        self._others: list[Any] = []
        for member in members:
            self.add(member)

    def __contains__(self, member: Any) -> bool:
        try:
            return member in self._hashable
        except TypeError:
            return member in self._others

    def add(self, member: Any) -> bool:
        """Add a member, and say whether it is new."""
        if member in self:
            return False
        try:
            self._hashable.add(member)
        except TypeError:
            self._others.append(member)
        return True


@pass_environment
def unique(
    environment: Environment, values: Any, case_sensitive: bool | None = None, attribute: Any = None
) -> list[Any]:
    members = list(values)
    keys = list(map(make_attrgetter(environment, attribute), members))
    # Ansible heeds case as soon as a list or dict is among the members.
    if not case_sensitive and not any(isinstance(key, list | dict) for key in keys):
        keys = [key.lower() if isinstance(key, str) else key for key in keys]
    return list(itertools.compress(members, map(Members().add, keys)))


def _distinct(values: Iterable[Any]) -> list[Any]:
    members = list(filter(Members().add, values))
    if all(type(member) is int for member in members):
        return list(set(members))  # Ansible's order, which is repeatable only for numbers.
    return members


def union(one: Any, other: Any) -> list[Any]:
    return _distinct([*one, *other])


def intersect(one: Any, other: Any) -> list[Any]:
    return _distinct(filter(Members(other).__contains__, one))


def difference(one: Any, other: Any) -> list[Any]:
    return _distinct(itertools.filterfalse(Members(other).__contains__, one))


def symmetric_difference(one: Any, other: Any) -> list[Any]:
    return _distinct([*difference(one, other), *difference(other, one)])


def flatten(values: Any, levels: int | None = None, skip_nulls: bool = True) -> list[Any]:
    flat = []
    for member in values:
        if skip_nulls and member in (None, "None", "null"):
            continue
        if is_list(member) and (levels is None or int(levels) >= 1):
            flat += flatten(member, None if levels is None else int(levels) - 1, skip_nulls)
        else:
            flat.append(member)
    return flat


def generator(seed: Any) -> Random:
    return SystemRandom() if seed is None else Random(to_bytes(seed) if isinstance(seed, str) else seed)


def random(end: Any, start: int | None = None, step: int | None = None, seed: Any = None) -> Any:
    if isinstance(end, int):
        return generator(seed).randrange(start or 0, end, step or 1)
    if start or step:
        raise ValueError("`start` and `step` go only with a number")
    return generator(seed).choice(list(end))


def shuffle(values: Any, seed: Any = None) -> Any:
    if not isinstance(values, Iterable):
        return values
    shuffled = list(values)
    generator(seed or None).shuffle(shuffled)
    return shuffled


def version_sort(values: Any, reverse: bool = False) -> list[Any]:
    return sorted(values, key=loose_version, reverse=reverse)


FILTERS: dict[str, Any] = {
    "combinations": itertools.combinations,
    "difference": difference,
    "flatten": flatten,
    "intersect": intersect,
    "permutations": itertools.permutations,
    "product": itertools.product,
    "random": random,
    "shuffle": shuffle,
    "symmetric_difference": symmetric_difference,
    "union": union,
    "unique": unique,
    "version_sort": version_sort,
    "zip": zip,
    "zip_longest": itertools.zip_longest,
}
