"""How a message names things: a suggestion for a mistyped name, and a list that is cut short."""

from collections.abc import Iterable


def near_miss(word: object, known: Iterable[str], limit: int = 1) -> str:
    """The end of a message about `word`: "; did you mean `x`?", or nothing if no name is close."""
    from difflib import get_close_matches

    close = get_close_matches(str(word), sorted(set(known)), n=limit, cutoff=0.66)
    return f"; did you mean {' or '.join(f'`{name}`' for name in close)}?" if close else ""


def first_few(names: Iterable[str], most: int) -> str:
    """A list for a message: "a, b and 7 more"."""
    every = list(names)
    return ", ".join(every[:most]) + (f" and {len(every) - most} more" if len(every) > most else "")
