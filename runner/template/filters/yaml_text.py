"""YAML for the filters. What they read may have come from a node, and may not be UTF-8."""

import re
from typing import Any

import yaml

from runner.template.values import to_text

MOST_VALUES = 5_000_000  # Once aliases are expanded.
# A dumper refuses or escapes a stray byte, so a private-use character holds its place.
_STAND_INS = {0xDC00 + byte: 0xF700 + byte for byte in range(0x80, 0x100)}
_STRAY_BYTES = {stand_in: byte for byte, stand_in in _STAND_INS.items()}


class _ByteCarryingDumper(yaml.CSafeDumper):
    def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> yaml.ScalarNode:
        return super().represent_scalar(tag, value.translate(_STAND_INS), style)


class _Loader(yaml.composer.Composer, yaml.CSafeLoader):
    """libyaml's parser under Python's composer: older builds overflow the C stack on deep input."""

    def __init__(self, text: str) -> None:
        yaml.CSafeLoader.__init__(self, text)
        yaml.composer.Composer.__init__(self)


class _ByteCarryingLoader(yaml.SafeLoader):
    NON_PRINTABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]")  # type: ignore[misc]


def dump(data: Any, **options: Any) -> str:
    try:
        return to_text(yaml.dump(data, Dumper=yaml.CSafeDumper, **options))
    except UnicodeEncodeError:
        return to_text(yaml.dump(data, Dumper=_ByteCarryingDumper, **options)).translate(_STRAY_BYTES)


def load_all(text: str) -> list[Any]:
    try:
        documents = list(yaml.load_all(text, _Loader))
    except UnicodeEncodeError:
        documents = list(yaml.load_all(text, _ByteCarryingLoader))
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
