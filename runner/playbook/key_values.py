"""The `name=value` shorthand for a module's arguments and for `-e`."""

import codecs
import re
from collections.abc import Collection, Iterator

from runner.model.errors import KplayError
from runner.model.source import derived, position_of

_JINJA_CLOSERS = {"{{": "}}", "{%": "%}", "{#": "#}"}
_MARKS = re.compile(r"""\\["']|["' \n]|\{[{%#]|[}%#]\}""")
_PAIR = re.compile(r"(.+?)(?<!\\)=(.*)", re.DOTALL)
_ESCAPE = re.compile(r"""\\(?:U[0-9a-fA-F]{8}|u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|N\{[^}]+\}|[\\'"abfnrtv])""")


def parse_key_values(text: str, only: Collection[str] | None = None) -> tuple[dict[str, str], str]:
    """Split text into its `name=value` pairs and the free-form rest, which keeps its spacing.

    With `only`, a pair under any other name belongs to the rest.
    """
    pairs: dict[str, str] = {}
    rest: list[str] = []
    spare_spaces = 0  # Those that go with a pair or a joined line, and so are dropped.
    for word, separator in _words(text):
        if spare_spaces and (word, separator) == ("", " "):
            spare_spaces -= 1
            continue
        spare_spaces = 0
        pair = _PAIR.fullmatch(word)
        if pair and (only is None or pair[1].strip() in only):
            value = _unquote(_unescape(pair[2], text).strip())
            pairs[derived(pair[1].strip(), text)] = derived(value, text)
            if separator == " ":
                spare_spaces = len(text)
            elif rest and rest[-1] == " ":
                rest.pop()
            if separator == "\n" and rest and rest[-1] != "\n":
                rest.append(separator)
        elif (word, separator) == ("\\", "\n"):  # A lone backslash joins two lines.
            spare_spaces = 1
        else:
            rest += filter(None, (word if pair else word.replace("\\=", "="), separator))
    free_form = "".join(rest)
    return pairs, derived(free_form if free_form.strip() else "", text)


def _words(text: str) -> Iterator[tuple[str, str]]:
    """Each word with the space or newline after it. Neither ends a word inside quotes or Jinja."""
    start = 0
    quote = ""
    depths = dict.fromkeys(_JINJA_CLOSERS.values(), 0)
    for found in _MARKS.finditer(text):
        mark = found[0]
        if mark in _JINJA_CLOSERS:
            depths[_JINJA_CLOSERS[mark]] += 1
        elif mark in depths:
            depths[mark] = max(depths[mark] - 1, 0)
        elif mark in ("'", '"'):
            quote = "" if quote == mark else quote or mark
        elif mark.isspace() and not quote and not any(depths.values()):
            yield text[start : found.start()], mark
            start = found.end()
    if missing := quote or next((closer for closer, depth in depths.items() if depth), ""):
        raise KplayError(
            f"these arguments lack a closing {missing}",
            "Close it, or give the arguments as a mapping; a command then goes under `cmd:`.",
            position_of(text),
        )
    yield text[start:], ""


def _unescape(value: str, origin: str) -> str:
    try:
        return _ESCAPE.sub(lambda escape: codecs.decode(escape[0], "unicode_escape"), value)
    except UnicodeDecodeError as error:
        raise KplayError(
            f"these arguments hold a bad escape: {error.reason}",
            "Double the backslash if it stands for itself.",
            position_of(origin),
        ) from error


def _unquote(value: str) -> str:
    quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "'\"" and value[-2] != "\\"
    return value[1:-1] if quoted else value
