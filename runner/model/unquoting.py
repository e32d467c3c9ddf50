"""Text without its quoting, so that a value compares equal however a program wrote it out.

Python, JSON, YAML, shells, URLs and HTML each escape in their own way, and one is often nested in another.
Undoing them all is one pass, where listing a value's every spelling would have no end.
"""

import html
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from functools import lru_cache

Span = tuple[int, int]

_BYTE = r"(?:\\++x|%)[0-9a-fA-F]{2}|\\++[0-3][0-7]{2}"
_UNIT = r"\\++u[0-9a-fA-F]{4}"
_ENTITY = r"&(?:amp;)*(?:#[0-9]{1,6}|#x[0-9a-fA-F]{1,5}|amp|lt|gt|quot|apos);"
_OTHER = r"\\++(?:U000[0-9a-fA-F]{5}|[abefnrtvLNP_])?|" + _ENTITY
_ESCAPES = re.compile(rf"((?:{_BYTE})+)|((?:{_UNIT})+)|{_OTHER}")
# A lone space stays as it is, and passing over it keeps prose quick.
_QUOTING = re.compile(rf"""(?=[\\%&'"$\s,+])(?! \w)(?:{_BYTE}|{_UNIT}|{_OTHER}|['"$\s,+])++""")
_AROUND = "'\" ,\n"
_QUOTES = str.maketrans("", "", "\\'\"$")
_CONTROLS = {"a": "\a", "b": "\b", "e": "\x1b"}  # Every other letter stands for white space.
_SEPARATORS = re.compile(r"[\s,+]+")


def unquoted(text: str) -> str:
    """In lower case, with escapes undone, no quotes or backslashes, and one space between words."""
    return _lower(_QUOTING.sub(lambda run: _plain(run[0]), text))


def without_quotes(text: str) -> str:
    """The same for text in which what looks like an escape is none."""
    return _lower(_SEPARATORS.sub(" ", text.translate(_QUOTES)))


def spans_in(text: str, spans: Iterable[Span]) -> Iterator[Span]:
    """Where spans of `unquoted(text)` lie in `text`. One that ends among escapes takes them all."""
    starts, ends, runs, shift = [0], [0], [(0, 0)], 0
    for run in _QUOTING.finditer(text):
        starts.append(run.start() - shift)
        shift += len(run[0]) - len(_plain(run[0]))
        ends.append(run.end() - shift)
        runs.append(run.span())
    for start, end in spans:
        first, last = bisect_right(starts, start) - 1, bisect_left(starts, end) - 1
        left = runs[first][0] if start < ends[first] else runs[first][1] + start - ends[first]
        right = runs[last][1] + max(end - ends[last], 0)
        found = text[left:right]
        yield right - len(found.lstrip(_AROUND)), left + len(found.rstrip(_AROUND))


def _lower(text: str) -> str:
    # The dotted I would become two characters, and a sigma's form depends on what follows it.
    return text.replace("\u0130", "i").lower().replace("\u03c2", "\u03c3")


@lru_cache(maxsize=1024)
def _plain(run: str) -> str:
    return without_quotes(_ESCAPES.sub(_unescaped, run))


def _unescaped(found: re.Match[str]) -> str:
    if found[1]:
        codes = [each.lstrip("\\") for each in re.findall(_BYTE, found[1])]
        data = bytes(int(code[1:], 16) if code[0] in "x%" else int(code, 8) for code in codes)
        try:
            return data.decode()
        except UnicodeDecodeError:
            return data.decode("latin-1")
    if found[2]:
        return bytes.fromhex(re.sub(r"\\+u", "", found[2])).decode("utf-16-be", "surrogatepass")
    if found[0].startswith("&"):
        return html.unescape(re.sub(r"^&(?:amp;)+(?=.)", "&", found[0]))
    code = found[0].lstrip("\\")
    return chr(int(code[1:], 16)) if code.startswith("U") else _CONTROLS.get(code, " " * len(code))
