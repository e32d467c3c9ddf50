"""The modules' reference, from their declarations: for a terminal, and as a page."""

import json
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from inspect import cleandoc
from types import ModuleType

from runner.agent.convert import describe
from runner.agent.spec import REQUIRED, Parameter, Parameters

_WIDTH = 100


@dataclass(frozen=True)
class Entry:
    name: str
    module: ModuleType
    aliases: Sequence[str]

    @property
    def description(self) -> str:
        also = (
            f"\n\nAlso called {' and '.join(f'`{alias}`' for alias in self.aliases)}." if self.aliases else ""
        )
        return cleandoc(self.module.__doc__ or "") + also

    @property
    def summary(self) -> str:
        return " ".join(self.description.partition("\n\n")[0].split()).partition(". ")[0].rstrip(".")

    @property
    def parameters(self) -> type[Parameters]:
        declared: type[Parameters] = self.module.Params
        return declared

    @property
    def example(self) -> str:
        return textwrap.dedent(self.module.EXAMPLE).strip()


def index(entries: Sequence[Entry]) -> Iterator[str]:
    width = max(len(entry.name) for entry in entries)
    return (f"{entry.name:{width}}  {entry.summary}" for entry in entries)


def manual(entries: Sequence[Entry]) -> Iterator[str]:
    for entry in entries:
        yield from (f"{entry.name}: {entry.description}", "", "PARAMETERS")
        for name, parameter in entry.parameters.declared().items():
            yield f"  {', '.join((name, *parameter.aliases))} ({'; '.join(_type_and_default(parameter))})"
            yield _wrapped(parameter.help)
        for heading, table in (
            ("NOT SUPPORTED", entry.parameters.refused),
            ("RETURNS", entry.module.RETURNS),
        ):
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
        if declared := entry.parameters.declared():
            yield from ("", "| Parameter | Type | |", "|---|---|---|")
        for name, parameter in declared.items():
            names = ", ".join(f"`{each}`" for each in (name, *parameter.aliases))
            yield _row(names, "; ".join(_type_and_default(parameter)), parameter.help)
        for heading, table in (
            ("Not supported", entry.parameters.refused),
            ("Returns", entry.module.RETURNS),
        ):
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
