"""The lookups that only reshape their terms, mostly for `with_*`."""

import itertools
import re
from collections.abc import Mapping
from typing import Any

from jinja2.sandbox import MAX_RANGE

from runner.agent.convert import to_bool
from runner.template.filters import dicts, lists
from runner.template.lookups.terms import split_term
from runner.template.scope import Scope
from runner.template.values import listed

SHORT_SEQUENCE = re.compile(r"(?:(\w+)-)?(\w+)(?:/(-?\w+))?(?::(.+))?")


def items(scope: Scope, terms: list[Any]) -> list[Any]:
    return [member for term in terms for member in listed(term)]


def indexed_items(scope: Scope, terms: list[Any]) -> list[Any]:
    return [list(pair) for pair in enumerate(items(scope, terms))]


def flattened(scope: Scope, terms: list[Any]) -> list[Any]:
    return [member for member in lists.flatten(terms, skip_nulls=False) if member not in ("None", "null")]


def dictionary(scope: Scope, terms: list[Any]) -> list[Any]:
    return [entry for term in terms for entry in dicts.dict2items(term)]


def _columns(terms: list[Any]) -> list[Any]:
    if not terms:
        raise ValueError("it needs at least one list")
    return [list(term) for term in terms]


def nested(scope: Scope, terms: list[Any]) -> list[Any]:
    return [items(scope, list(row)) for row in itertools.product(*_columns(terms))]


def cartesian(scope: Scope, terms: list[Any]) -> list[Any]:
    return nested(scope, [[term] if isinstance(term, str | int | float) else term for term in terms])


def together(scope: Scope, terms: list[Any]) -> list[Any]:
    return [items(scope, list(row)) for row in itertools.zip_longest(*_columns(terms))]


def subelements(scope: Scope, terms: list[Any], *, skip_missing: bool = False) -> list[Any]:
    if len(terms) not in (2, 3):
        raise ValueError("it takes a list, the key of its sublists, and optionally {skip_missing: true}")
    entries, path, *flags = terms
    if flags:
        skip_missing = to_bool(dicts.as_mapping(flags[0]).get("skip_missing", False))
    if isinstance(entries, Mapping):
        entries = [] if entries.get("skipped") else list(entries.values())
    ran = [entry for entry in entries if not dicts.as_mapping(entry).get("skipped")]
    keys = path.split(".")
    return [[_without(entry, keys), member] for entry, member in dicts.subelements(ran, keys, skip_missing)]


def _without(entry: Mapping[str, Any], keys: list[str]) -> dict[str, Any]:
    if len(keys) > 1:
        return {**entry, keys[0]: _without(entry[keys[0]], keys[1:])}
    return {key: value for key, value in entry.items() if key != keys[0]}


def random_choice(scope: Scope, terms: list[Any]) -> list[Any]:
    return [lists.random(terms)] if terms else []


def sequence(
    scope: Scope,
    terms: list[Any],
    *,
    start: Any = 1,
    end: Any = None,
    count: Any = None,
    stride: Any = 1,
    format: str = "%d",
) -> list[Any]:
    defaults = {"start": start, "end": end, "count": count, "stride": stride, "format": format}
    found = []
    for term in terms or [""]:
        if short := SHORT_SEQUENCE.fullmatch(str(term)):
            given = zip(("start", "end", "stride", "format"), short.groups(), strict=True)
            options = defaults | {name: value for name, value in given if value}
        else:
            rest, options = split_term(term, defaults)
            if rest:
                raise ValueError(f"{rest!r} is neither start-end/stride:format nor name=value")
        pattern = options.pop("format")
        numbers = {name: None if value is None else int(value) for name, value in options.items()}
        found += [pattern % number for number in _numbers(**numbers)]  # type: ignore[arg-type]
    return found


def _numbers(start: int, end: int | None, count: int | None, stride: int) -> range:
    if (end is None) == (count is None):
        raise ValueError("it needs either `end` or `count`")
    if stride == 0 or count == 0:
        return range(0)
    last = start + (count or 0) * stride - stride if end is None else end
    if (last - start) * stride < 0:
        raise ValueError(f"a stride of {stride} never leads from {start} to {last}")
    numbers = range(start, last + (1 if stride > 0 else -1), stride)
    if len(numbers) > MAX_RANGE:
        raise ValueError(f"a sequence holds at most {MAX_RANGE:,} numbers")
    return numbers


LOOKUPS: dict[str, Any] = {
    "cartesian": cartesian,
    "dict": dictionary,
    "flattened": flattened,
    "indexed_items": indexed_items,
    "items": items,
    "list": lambda scope, terms: terms,
    "nested": nested,
    "random_choice": random_choice,
    "sequence": sequence,
    "subelements": subelements,
    "together": together,
}
