"""Messages between kplay and the bridge: lines of JSON, with tags for the values that JSON lacks."""

import json
import struct
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterator, Mapping, MappingView, Sequence, Set
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

# To the server, a worker's number: with a socket it means "start it", and without, "end it".
ORDER = struct.Struct("!Q")

_TAG = "$"
_FROM_TEXT: dict[str, Callable[[str], Any]] = {
    "bytes": b64decode,
    "date": date.fromisoformat,
    "datetime": datetime.fromisoformat,
    "decimal": Decimal,
    "time": time.fromisoformat,
}


class Unsendable(TypeError):
    pass


def line(message: object) -> bytes:
    return json.dumps(message, separators=(",", ":")).encode() + b"\n"


def parse(text: bytes) -> Any:
    if not text.endswith(b"\n"):
        raise EOFError
    return json.loads(text)


def encode(value: Any, is_trusted: Callable[[str], bool], other: Callable[[Any], Any] | None = None) -> Any:
    """`is_trusted` tells the text that may be a template. `other` replaces a value of an unknown type."""

    def walk(value: Any) -> Any:
        if isinstance(value, str):
            return {_TAG: ["trusted", value]} if is_trusted(value) else value
        if value is None or isinstance(value, int | float):
            return value
        if isinstance(value, Mapping):
            if all(isinstance(key, str) and key != _TAG for key in value):
                return {key: walk(value[key]) for key in value}
            return {_TAG: ["dict", [[walk(key), walk(value[key])] for key in value]]}
        if isinstance(value, list | MappingView | Iterator | range):
            return [walk(member) for member in value]  # type: ignore[union-attr]
        if isinstance(value, tuple | Set):
            return {_TAG: ["tuple" if isinstance(value, tuple) else "set", [walk(each) for each in value]]}
        if tagged := _tagged_scalar(value):
            return {_TAG: tagged}
        if other:
            return walk(other(value))
        raise Unsendable(f"a value of type {type(value).__name__!r}")

    return walk(value)


def _tagged_scalar(value: Any) -> Sequence[Any] | None:
    if isinstance(value, bytes | bytearray):
        return "bytes", b64encode(value).decode()
    for kind in (datetime, date, time):
        if isinstance(value, kind):
            return kind.__name__, value.isoformat()
    if isinstance(value, timedelta):
        return "timedelta", [value.days, value.seconds, value.microseconds]
    return ("decimal", str(value)) if isinstance(value, Decimal) else None


def decode(data: Any, trust: Callable[[str], str]) -> Any:
    if isinstance(data, list):
        return [decode(member, trust) for member in data]
    if not isinstance(data, dict):
        return data
    if _TAG not in data:
        return {key: decode(member, trust) for key, member in data.items()}
    tag, content = data[_TAG]
    if tag in _FROM_TEXT:
        return _FROM_TEXT[tag](content)
    if tag == "trusted":
        return trust(content)
    if tag == "timedelta":
        return timedelta(*content)
    return {"dict": dict, "set": set, "tuple": tuple}[tag](decode(content, trust))
