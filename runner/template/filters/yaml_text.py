"""Reads YAML that a template supplies, which may have come from a node."""

import re
from typing import Any

import yaml

MOST_VALUES = 5_000_000  # Once aliases are expanded.


class _ByteCarryingLoader(yaml.SafeLoader):
    NON_PRINTABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]")


def load_all(text: str) -> list[Any]:
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader) if text.isascii() else _ByteCarryingLoader
    documents = list(yaml.load_all(text, loader))
    if _size(documents, {}) > MOST_VALUES:
        raise ValueError(f"its aliases expand to more than {MOST_VALUES:,} values")
    return documents


def _size(value: Any, sizes: dict[int, int]) -> int:
    if not isinstance(value, dict | list):
        return 1
    if id(value) not in sizes:
        members = value.values() if isinstance(value, dict) else value
        sizes[id(value)] = 1 + sum(_size(member, sizes) for member in members)
    return sizes[id(value)]
