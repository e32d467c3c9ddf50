"""Keeps a plugin from declaring that the data it was handed, such as a node's text, is a template."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ansible import template

from .variables import Variables

_handed: list[Any] = []


def install() -> None:
    """Plugins import the function when they are loaded, which is later than this."""
    grant = template.trust_as_template

    def trust_as_template(value: Any) -> Any:
        is_data = isinstance(value, str) and any(_comes_from(text, value) for text in _data_in(_handed))
        return value if is_data else grant(value)

    template.trust_as_template = trust_as_template


@contextmanager
def withheld_from(*values: Any) -> Iterator[None]:
    _handed[:] = values
    try:
        yield
    finally:
        _handed.clear()


def _comes_from(data: str, text: str) -> bool:
    if "{{" in data or "{%" in data:
        return data in text
    return data.strip() == text.strip().removeprefix("{{").removesuffix("}}").strip()


def _data_in(value: Any) -> Iterator[str]:
    if type(value) is str:  # Trusted text is of a subclass.
        yield value
    elif isinstance(value, dict):
        yield from _data_in(value.fetched if isinstance(value, Variables) else list(value.values()))
    elif isinstance(value, list | tuple):
        for member in value:
            yield from _data_in(member)
