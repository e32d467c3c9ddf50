"""The stack of templates being rendered, through which filters and lookups find their scope."""

from collections.abc import Mapping
from contextvars import ContextVar
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from jinja2 import Template

from runner.model.errors import TemplateError
from runner.template.backend import TemplateBackend
from runner.template.plugins import Plugins

DEEPEST = 64


class RenderScope(Protocol):
    """What a template, while it runs, may ask of the `Scope` that renders it."""

    backend: TemplateBackend
    plugins: Plugins
    variables: Mapping[str, Any]

    @property
    def search_path(self) -> list[str]: ...

    def with_variables(self, variables: Mapping[str, Any]) -> "RenderScope": ...

    def get(self, name: str, default: Any = None) -> Any: ...

    def variable(self, name: str, default: Any) -> Any: ...

    def open(self, value: Any) -> Any: ...

    def reads_outside(self, what: str) -> None: ...

    def read_bytes(self, path: Path) -> bytes: ...

    def included(self, name: str, options: tuple[tuple[str, Any], ...]) -> Template: ...


class RenderFrame(NamedTuple):
    scope: RenderScope
    source: str


STACK: ContextVar[tuple[RenderFrame, ...]] = ContextVar("templates", default=())


def current_scope() -> RenderScope:
    return STACK.get()[-1].scope


def pushed(scope: RenderScope, source: str) -> tuple[RenderFrame, ...]:
    """The stack with one more template on it, unless that would close a cycle or pass the limit."""
    stack = STACK.get()
    for index, frame in enumerate(stack):
        if frame.source is source and frame.scope is scope:
            cycle = " -> ".join(str(each.source).strip()[:60] for each in (*stack[index:], frame))
            raise TemplateError(
                f"Recursive loop detected in template: {cycle}",
                "A variable cannot be defined by itself; give one of them another name.",
            )
    if len(stack) >= DEEPEST:
        raise TemplateError(
            f"Variables and templates refer to one another more than {DEEPEST} levels deep",
            "Look for one that refers back to itself.",
        )
    return (*stack, RenderFrame(scope, source))
