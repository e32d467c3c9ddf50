"""A length of time on the command line."""

import re

import click

UNIT_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_BARE_NUMBER = re.compile("[0-9.]+")
_SPAN = r"([0-9]{1,9}(?:\.[0-9]+)?)([dhms])"


def duration(written: str) -> float:
    text = f"{written}s" if _BARE_NUMBER.fullmatch(written) else written
    seconds = sum(float(number) * UNIT_SECONDS[unit] for number, unit in re.findall(_SPAN, text))
    if not re.fullmatch(f"(?:{_SPAN})+", text) or seconds < 1:
        raise click.BadParameter(f"`{written}` is not a time of a second or more, such as 90, 30m or 1h30m")
    return seconds


def duration_with_unit(written: str) -> float:
    """Where a bare 7 is likelier to mean days than seconds."""
    if _BARE_NUMBER.fullmatch(written):
        raise click.BadParameter(f"`{written}` needs a unit, as in {written}h or {written}d")
    return duration(written)
