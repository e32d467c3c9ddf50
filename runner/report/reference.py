"""The modules' reference, from their declarations: for a terminal, and as a page."""

import json
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from inspect import cleandoc
from types import ModuleType

from runner.agent.convert import describe
from runner.agent.spec import REQUIRED, Parameter, Parameters

_WIDTH = 100


@dataclass(frozen=True)
class ParameterEntry:
    names: Sequence[str]
    kind: Sequence[str]  # Its type, and whether it is required or has a default.
    help: str


@dataclass(frozen=True)
class Entry:
    name: str
    description: str
    parameters: Sequence[ParameterEntry]
    refused: Mapping[str, str]
    returns: Mapping[str, str]
    example: str

    @property
    def summary(self) -> str:
        return " ".join(self.description.partition("\n\n")[0].split()).partition(". ")[0].rstrip(".")


def own_entry(name: str, module: ModuleType, aliases: Sequence[str]) -> Entry:
    declared: type[Parameters] = module.Params
    also = f"\n\nAlso called {' and '.join(f'`{alias}`' for alias in aliases)}." if aliases else ""
    return Entry(
        name,
        description=cleandoc(module.__doc__ or "") + also,
        parameters=[
            ParameterEntry((word, *parameter.aliases), list(_type_and_default(parameter)), parameter.help)
            for word, parameter in declared.declared().items()
        ],
        refused=declared.refused,
        returns=module.RETURNS,
        example=textwrap.dedent(module.EXAMPLE).strip(),
    )


def index(entries: Sequence[Entry]) -> Iterator[str]:
    width = max(len(entry.name) for entry in entries)
    return (f"{entry.name:{width}}  {entry.summary}" for entry in entries)


def manual(entries: Sequence[Entry]) -> Iterator[str]:
    for entry in entries:
        yield from (f"{entry.name}: {entry.description}", "", "PARAMETERS")
        for parameter in entry.parameters:
            yield f"  {', '.join(parameter.names)} ({'; '.join(parameter.kind)})"
            yield _wrapped(parameter.help)
        for heading, table in (("NOT SUPPORTED", entry.refused), ("RETURNS", entry.returns)):
            yield from ("", heading) if table else ()
            for name, text in table.items():
                yield from (f"  {name}", _wrapped(text))
        yield from ("", "EXAMPLE", textwrap.indent(entry.example, "  "))


def markdown(entries: Sequence[Entry]) -> Iterator[str]:
    yield from (
        "# Modules",
        "",
        "`make docs` writes this page from the modules' declarations, as `kplay doc` prints them.",
    )
    yield from ("", " · ".join(f"[{entry.name}](#{entry.name})" for entry in entries))
    for entry in entries:
        yield from ("", f"## {entry.name}", "", entry.description, "", "```yaml", entry.example, "```")
        if entry.parameters:
            yield from ("", "| Parameter | Type | |", "|---|---|---|")
        for parameter in entry.parameters:
            names = ", ".join(f"`{each}`" for each in parameter.names)
            yield _row(names, "; ".join(parameter.kind), parameter.help)
        for heading, table in (("Not supported", entry.refused), ("Returns", entry.returns)):
            yield from ("", f"| {heading} | |", "|---|---|") if table else ()
            yield from (_row(f"`{name}`", text) for name, text in table.items())


def _type_and_default(parameter: Parameter) -> Iterator[str]:
    yield describe(parameter.kind)
    if parameter.default is REQUIRED:
        yield "required"
    elif parameter.default not in (None, [], {}, ""):
        yield f"default `{json.dumps(parameter.default).strip(chr(34))}`"


def _wrapped(text: str) -> str:
    return textwrap.fill(text, _WIDTH, initial_indent="      ", subsequent_indent="      ")


def _row(*cells: str) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"
