"""The modules, filters, tests and lookups that one project may use."""

from collections.abc import Collection, Mapping, Sequence
from copy import copy
from functools import cache
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from types import ModuleType
from typing import Self

from runner import actions
from runner.agent import modules
from runner.agent.spec import Parameters
from runner.agent.traits import NO_TRAITS, Traits
from runner.ansible.client import Bridge
from runner.playbook.local_plugins import LocalPlugins
from runner.template.blocking import wait_for
from runner.template.plugins import Function, PluginTable

_OWN = "kplay.builtin"
# ansible.builtin redirects to the modules that have moved to other collections.
_BUILTIN = ("ansible.builtin", "ansible.legacy")


class Registry:
    """Starts with kplay's own, and imports each only when it is used."""

    def __init__(self) -> None:
        self.bridge = Bridge(wait_for)
        self.filters = PluginTable("filter", _own_filters)
        self.tests = PluginTable("test", _own_tests)
        self.lookups = PluginTable("lookup", _own_lookups)
        self.local = LocalPlugins()
        self._added: dict[str, ModuleType] = {}

    def add_action(self, name: str, action: ModuleType) -> None:
        """Give this project one more module, declared as those in `runner.actions` are."""
        self._added[name] = action

    def copy(self) -> Self:
        """One for reading roles that may never run. It forgets the files that roles have brought."""
        other = copy(self)
        other.bridge = self.bridge.copy()
        other.filters, other.tests, other.lookups = (
            self.filters.copy(),
            self.tests.copy(),
            self.lookups.copy(),
        )
        other.local, other._added = LocalPlugins(), dict(self._added)
        return other

    def names(self) -> Collection[str]:
        return (_own_modules() | self._added).keys()

    def aliases(self) -> list[str]:
        """This imports every module."""
        return [alias for name in self.names() for alias in self.traits(name).aliases]

    def resolve(self, written: str) -> str | None:
        written = str(written)
        if written in self._added:
            return written
        collection, _, short = written.rpartition(".")
        name = short if short in _own_modules() else _aliased_by(short)
        if name is None or self.local.module(written):
            return None
        return name if not collection or collection in self.collections(name) else None

    def collections(self, name: str) -> Sequence[str]:
        home = self.traits(name).collection
        return [_OWN] if home == _OWN else list(dict.fromkeys((home, *_BUILTIN, _OWN)))

    def load(self, name: str) -> ModuleType:
        return self._added.get(name) or _own_module(name)

    def parameters(self, name: str) -> type[Parameters]:
        declared: type[Parameters] = self.load(name).Params
        return declared

    def traits(self, name: str | None) -> Traits:
        """A module that is not known, or not yet, has none."""
        if name is None or not (name in self._added or name in _own_modules()):
            return NO_TRAITS
        return _traits_of(self.load(name))

    def is_action(self, name: str) -> bool:
        return name in self._added or _own_modules()[name] is actions

    def is_one_call(self, name: str) -> bool:
        """Whether the controller's whole part is to build a call for the node."""
        return not self.is_action(name) or hasattr(self.load(name), "prepare")


def _traits_of(module: ModuleType) -> Traits:
    return getattr(module, "TRAITS", NO_TRAITS)


@cache
def _own_modules() -> dict[str, ModuleType]:
    """The package of each. A file's name is its module's, and an action hides the node's half of itself."""
    return {
        found.name: package
        for package in (modules, actions)
        for found in iter_modules(package.__path__)
        if not found.ispkg and not found.name.startswith("_")
    }


@cache
def _own_module(name: str) -> ModuleType:
    return import_module(f"{_own_modules()[name].__name__}.{name}")


def _aliased_by(alias: str) -> str | None:
    """Importing every module would slow the start, so this asks only those whose text has the word."""
    mentioning = (name for name, text in _own_sources().items() if f'"{alias}"' in text)
    return next((name for name in mentioning if alias in _traits_of(_own_module(name)).aliases), None)


@cache
def _own_sources() -> dict[str, str]:
    return {
        name: Path(package.__path__[0], f"{name}.py").read_text(encoding="utf-8")
        for name, package in _own_modules().items()
    }


@cache
def _own_filters() -> Mapping[str, Function]:
    from runner.template.filters import FILTERS

    return FILTERS


@cache
def _own_tests() -> Mapping[str, Function]:
    from runner.template.jinja_tests import TESTS

    return TESTS


@cache
def _own_lookups() -> Mapping[str, Function]:
    from runner.template.lookups import LOOKUPS

    return LOOKUPS
