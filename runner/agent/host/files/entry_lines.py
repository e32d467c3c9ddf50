"""For the modules that edit a system file of one entry a line."""

from collections.abc import Iterable

from runner.agent.host.files.operations import read_text
from runner.agent.spec import Parameters, Rule


def split_lines(text: str) -> list[str]:
    """Unlike `str.splitlines`, only a newline ends a line, as for the programs that read these files."""
    return text.removesuffix("\n").split("\n") if text else []


def read_lines(path: str) -> list[str]:
    return split_lines(read_text(path) or "")


def join_lines(lines: Iterable[str]) -> str:
    return "".join(f"{line}\n" for line in lines)


def single_line(*names: str) -> Rule:
    """A line break in one of these would add an entry that nobody asked for."""

    def check(params: Parameters) -> str | None:
        broken = [name for name in names if "\n" in str(params.given.get(name, "")).rstrip("\n")]
        return f"`{broken[0]}` must be a single line" if broken else None

    return check
