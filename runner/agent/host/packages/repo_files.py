"""The .repo files of dnf and zypper: a section for each repository."""

import re
from collections.abc import Mapping

from runner.agent.result import Failure


def parse(text: str, path: str) -> dict[str, dict[str, str]]:
    from configparser import Error, RawConfigParser

    parser = RawConfigParser(strict=False)
    try:
        parser.read_string(text.removeprefix("\ufeff"), path)
    except Error as error:
        raise Failure(f"{path} is not a repository file: {error.message}") from None
    return {name: dict(parser[name]) for name in parser.sections()}


def section(name: str, options: Mapping[str, str]) -> str:
    lines = (f"{key} = {value}".replace("\n", "\n\t") for key, value in sorted(options.items()))
    return "\n".join([f"[{name}]", *lines, "", ""])


def replace_section(text: str, name: str, replacement: str) -> str:
    """The other sections stay as they are, with the comments above them."""
    pattern = rf"^\ufeff?\[{re.escape(name)}\].*\n?(?:(?!(?:[#;].*\n\s*)*\[).+\n?|\n)*"
    replacements = iter([replacement])  # A section that was written twice is replaced once.
    edited, count = re.subn(pattern, lambda match: next(replacements, ""), text, flags=re.M)
    if count or not replacement:
        return edited
    return f"{text.rstrip()}\n\n{replacement}" if text.strip() else replacement
