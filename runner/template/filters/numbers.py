"""Filters on numbers, sizes and times."""

import datetime
import math
import re
import time
from typing import Any

from runner.template.render_stack import current_scope

PREFIXES = "BKMGTPEZY"
SIZE = re.compile(r"([0-9]*\.?[0-9]+)(?:\s*([A-Za-z]+))?\s*")
LONG_PREFIXES = ("", "kilo", "mega", "giga", "tera", "peta", "exa", "zetta", "yotta")


def log(number: float, base: float = math.e) -> float:
    return math.log10(number) if base == 10 else math.log(number, base)


def root(number: float, base: float = 2) -> float:
    return math.sqrt(number) if base == 2 else math.pow(number, 1 / float(base))


def human_readable(size: float, isbits: bool = False, unit: str | None = None) -> str:
    fitting = (
        power
        for power in reversed(range(len(PREFIXES)))
        if (unit.upper() == PREFIXES[power] if unit else size >= 1024**power)
    )
    power = next(fitting, 0)
    word = "bits" if isbits else "Bytes"
    return f"{size / 1024**power:.2f} {PREFIXES[power] + word[0] if power else word}"


def human_to_bytes(size: Any, default_unit: str | None = None, isbits: bool = False) -> int:
    found = SIZE.fullmatch(str(size))
    if not found:
        raise ValueError(f"{size!r} is not a size such as 10M or 1.5 GB")
    unit = found[2] or default_unit or "B"
    power = PREFIXES.find(unit[0].upper())
    word, letter = ("bit", "b") if isbits else ("byte", "B")
    spelled_out = power >= 0 and unit.lower() == LONG_PREFIXES[power] + word
    if power < 0 or not (len(unit) == 1 or unit == PREFIXES[power] + letter or spelled_out):
        raise ValueError(f"{unit!r} is not a unit of {word}s, such as M or M{letter}")
    return round(float(found[1]) * (1 << 10 * power))


def to_datetime(string: str, format: str = "%Y-%m-%d %H:%M:%S") -> datetime.datetime:
    return datetime.datetime.strptime(string, format)


def strftime(string_format: str, second: Any = None, utc: bool = False) -> str:
    if second is None:
        current_scope().reads_outside("the time")
        second = time.time()
    moment = datetime.datetime.fromtimestamp(float(second), datetime.UTC)
    return (moment if utc else moment.astimezone()).strftime(string_format)


FILTERS: dict[str, Any] = {
    "human_readable": human_readable,
    "human_to_bytes": human_to_bytes,
    "log": log,
    "pow": math.pow,
    "root": root,
    "strftime": strftime,
    "to_datetime": to_datetime,
}
