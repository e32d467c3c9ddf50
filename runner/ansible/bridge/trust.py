"""Keeps a plugin from declaring that the data it was handed, such as a node's text, is a template."""

from typing import Any

from ansible import template

_data: set[str] = set()  # Of the current request.


def install() -> None:
    """Plugins import the function when they are loaded, which is later than this."""
    grant = template.trust_as_template

    def trust_as_template(value: Any) -> Any:
        # Over a copy, since a plugin may have threads.
        is_data = isinstance(value, str) and any(_comes_from(text, value) for text in tuple(_data))
        return value if is_data else grant(value)

    template.trust_as_template = trust_as_template


def note_data(value: Any) -> None:
    """Call before a plugin gets `value`, which it may then copy or take apart."""
    if type(value) is str:  # Trusted text is of a subclass.
        _data.add(value)
    elif isinstance(value, dict):
        # A plain key such as `name` would pass for the plugin's own `{{ name }}`.
        note_data([key for key in value if isinstance(key, str) and _has_markers(key)])
        note_data(list(value.values()))
    elif isinstance(value, list | tuple):
        for member in value:
            note_data(member)


def forget_data() -> None:
    _data.clear()


def _has_markers(text: str) -> bool:
    return "{{" in text or "{%" in text


def _comes_from(data: str, text: str) -> bool:
    if _has_markers(data):
        return data in text
    return data.strip() == text.strip().removeprefix("{{").removesuffix("}}").strip()
