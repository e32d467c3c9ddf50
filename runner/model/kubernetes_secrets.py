"""Finds the values of Kubernetes Secrets, so that they can be masked."""

import base64
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any


def secret_values_in(value: Any) -> Iterator[Any]:
    """Of each Secret at any depth, both encoded and decoded."""
    if isinstance(value, Mapping) and value.get("kind") == "Secret":
        yield value.get("stringData") or {}
        data = value.get("data")
        for encoded in data.values() if isinstance(data, Mapping) else ():
            yield encoded
            with suppress(TypeError, ValueError):
                yield base64.b64decode(encoded).decode(errors="surrogateescape")
    elif isinstance(value, Mapping | list):
        for member in value.values() if isinstance(value, Mapping) else value:
            yield from secret_values_in(member)
