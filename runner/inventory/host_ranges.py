"""Host names as a static inventory writes them: `node-[01:20]`, `db-[a:f]:2222`."""

import itertools
import math
import re
import string

from runner.model.errors import KplayError
from runner.model.source import position_of

MAX_HOSTS = 100_000

_RANGE = re.compile(r"\[([^\]]*)\]")
_WITH_PORT = re.compile(r"((?:[^:\[\]]|\[[^\]]*\])+):([0-9]{1,5})")
_NUMBERS = re.compile(r"([0-9]{0,18}):([0-9]{1,18})(?::([1-9][0-9]{0,8}))?")
_LETTERS = re.compile(r"([a-zA-Z]):([a-zA-Z])(?::([1-9][0-9]{0,8}))?")


def expand_hosts(pattern: str) -> tuple[list[str], int | None]:
    """The names that a pattern stands for, and its port if it has one."""
    with_port = _WITH_PORT.fullmatch(pattern)
    pieces = _RANGE.split(with_port[1] if with_port else pattern)
    if not pattern or re.search(r"[\[\]\s]|:$", "".join(pieces[::2]) + pieces[-1]):
        raise KplayError(
            f"`{pattern}` is not a host name", "Use a name that `kplay nodes` shows.", position_of(pattern)
        )
    choices = [_expand_range(piece, pattern) if index % 2 else [piece] for index, piece in enumerate(pieces)]
    _check_count(math.prod(map(len, choices)), pattern)
    return ["".join(parts) for parts in itertools.product(*choices)], int(with_port[2]) if with_port else None


def _expand_range(text: str, pattern: str) -> list[str]:
    values: list[str] = []
    if letters := _LETTERS.fullmatch(text):
        first, last = map(string.ascii_letters.index, letters.group(1, 2))
        values = list(string.ascii_letters[first : last + 1 : int(letters[3] or 1)])
    elif numbers := _NUMBERS.fullmatch(text):
        span = range(int(numbers[1] or 0), int(numbers[2]) + 1, int(numbers[3] or 1))
        _check_count(len(span), pattern)
        width = len(numbers[1]) if numbers[1].startswith("0") else 0
        values = [str(number).zfill(width) for number in span]
    if not values:
        raise KplayError(
            f"`[{text}]` is not a host range",
            "Write it from low to high, as in `[01:20]`, `[a:f]` or, with a step, `[1:9:2]`.",
            position_of(pattern),
        )
    return values


def _check_count(count: int, pattern: str) -> None:
    if count > MAX_HOSTS:
        raise KplayError(
            f"`{pattern}` passes the limit of {MAX_HOSTS:,} hosts", "Narrow the range.", position_of(pattern)
        )
