"""Suggestions for a mistyped name."""

from collections.abc import Iterable


def near_miss(word: object, known: Iterable[str], limit: int = 1) -> str:
    """The end of a message about `word`: "; did you mean `x`?", or nothing if no name is close."""
    from difflib import get_close_matches

    close = get_close_matches(str(word), sorted(set(known)), n=limit, cutoff=0.66)
    return f"; did you mean {' or '.join(f'`{name}`' for name in close)}?" if close else ""
