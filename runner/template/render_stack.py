"""The stack of templates being rendered, through which filters and lookups find their scope."""

from contextvars import ContextVar
from typing import TYPE_CHECKING, NamedTuple

from runner.model.errors import TemplateError

if TYPE_CHECKING:
    from runner.template.scope import Scope

DEEPEST = 64


class RenderFrame(NamedTuple):
    scope: "Scope"
    source: str


STACK: ContextVar[tuple[RenderFrame, ...]] = ContextVar("templates", default=())


def current_scope() -> "Scope":
    return STACK.get()[-1].scope


def pushed(scope: "Scope", source: str) -> tuple[RenderFrame, ...]:
    """The stack with one more template on it, unless that would close a cycle or pass the limit."""
    stack = STACK.get()
    for index, frame in enumerate(stack):
        if frame.source is source and frame.scope is scope:
            cycle = " -> ".join(str(link.source).strip()[:60] for link in (*stack[index:], frame))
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
