"""A project's filters, tests and lookups by name."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, Self

from runner.model.errors import TemplateError, near_miss
from runner.model.source import Position
from runner.template.undefined import complaint

Function = Callable[..., Any]

COLLECTIONS = frozenset(
    {
        "ansible.builtin",
        "ansible.legacy",
        "ansible.netcommon",
        "ansible.utils",
        "community.general",
        "kubernetes.core",
    }
)


class UnknownPlugin(TemplateError):
    """A filter, test or lookup that kplay does not have."""


def short_name(name: str) -> str:
    collection, _, short = name.rpartition(".")
    return short if collection in COLLECTIONS else name


@dataclass(eq=False)
class PluginTable:
    """The plugins of one kind: kplay's own, and those that were added for one project."""

    kind: str
    load_built_in: Callable[[], Mapping[str, Function]]  # Called only once a template needs one.
    added: dict[str, Function] = field(default_factory=dict)

    def add(self, name: str, function: Function) -> None:
        """It answers to `name` alone, so one of kplay's that it hides keeps its qualified names."""
        self.added[name] = function

    def copy(self) -> Self:
        return replace(self, added=dict(self.added))

    def __contains__(self, name: str) -> bool:
        return name in self.added or short_name(name) in self.load_built_in()

    def find(self, name: str) -> Function:
        if function := self.added.get(name) or self.load_built_in().get(short_name(name)):
            return function
        raise self.unknown(name)

    def unknown(self, name: str, position: Position | None = None) -> UnknownPlugin:
        suggestion = near_miss(short_name(name), [*self.load_built_in(), *self.added])
        return UnknownPlugin(f"kplay has no {self.kind} named {name!r}{suggestion}", position=position)

    def failure(self, name: str, error: Exception) -> TemplateError:
        return TemplateError(f"The {self.kind} {short_name(name)!r} failed: {complaint(error)}")


class Plugins(Protocol):
    """The part of a project's registry that templates use."""

    filters: PluginTable
    tests: PluginTable
    lookups: PluginTable
