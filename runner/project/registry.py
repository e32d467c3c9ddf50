"""The modules, filters, tests and lookups that one project may use."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from copy import copy
from functools import cache
from importlib import import_module
from itertools import takewhile
from pathlib import Path
from pkgutil import iter_modules
from types import ModuleType
from typing import Any, Self

from runner import actions
from runner.agent import modules
from runner.agent.spec import Parameters
from runner.agent.traits import NO_TRAITS, Traits
from runner.ansible.client import Bridge
from runner.ansible.errors import BridgeError, NoAnsible
from runner.ansible.modules import AnsibleModule, AnsibleModules
from runner.ansible.plugins import AnsiblePlugins
from runner.model.source import is_template
from runner.model.tasks import Task
from runner.playbook.keywords import as_tuple
from runner.playbook.local_plugins import LocalPlugins
from runner.template.blocking import wait_for
from runner.template.plugins import Function, PluginTable

_OWN = "kplay.builtin"
# ansible.builtin redirects to the modules that have moved to other collections.
_BUILTIN = ("ansible.builtin", "ansible.legacy")
_WINDOWS_COMMANDS = ("ansible.windows.win_command", "ansible.windows.win_shell")


class _AnyParameters(Parameters):
    """One of Ansible's modules checks its own."""

    open_ended = True


class _WindowsCommandParameters(_AnyParameters):
    """No node runs these, but a role for several systems has them behind a condition."""

    free_form = "_raw_params"


class Registry:
    """Starts with kplay's own, and imports each only when it is used.

    kplay's modules go by their short names, and Ansible's by their full ones.
    """

    def __init__(self) -> None:
        self.bridge = Bridge(wait_for)
        self.local = LocalPlugins()
        self.ansible = AnsibleModules(self.bridge, wait_for)
        self.collection_folders: Sequence[Path] = ()  # The configured ones.
        self.ansible_plugins = AnsiblePlugins(self.bridge)
        self.filters = PluginTable("filter", _own_filters, self.ansible_plugins, self.local.found)
        self.tests = PluginTable("test", _own_tests, self.ansible_plugins, self.local.found)
        self.lookups = PluginTable("lookup", _own_lookups, self.ansible_plugins, self.local.found)
        self._added: dict[str, ModuleType] = {}
        self._stands_in_for: dict[str, str] = {}  # From one of Ansible's modules to kplay's of that name.

    def add_action(self, name: str, action: ModuleType) -> None:
        """Give this project one more module, declared as those in `runner.actions` are."""
        self._added[name] = action

    def copy(self) -> Self:
        """One for reading roles that may never run. It forgets the files that roles have brought."""
        other = copy(self)
        other.bridge = self.bridge.copy()
        other.ansible = self.ansible.copy(other.bridge)
        other.local, other._added = LocalPlugins(), dict(self._added)
        other.ansible_plugins = AnsiblePlugins(other.bridge)
        other.filters, other.tests, other.lookups = (
            table.copy(other.ansible_plugins, other.local.found)
            for table in (self.filters, self.tests, self.lookups)
        )
        return other

    def copy_with_local_plugins(self) -> Self:
        """One that knows the same plugins, and counts their use from nothing."""
        other = self.copy()
        other.local.found.update(self.local.found)
        return other

    def names(self) -> Collection[str]:
        return (_own_modules() | self._added).keys()

    def aliases(self) -> list[str]:
        """This imports every module."""
        return [alias for name in self.names() for alias in self.traits(name).aliases]

    def resolve(self, written: str) -> str | None:
        """kplay's own module of that name, unless the project brings one. It never starts Ansible."""
        written = str(written)
        if written in self._added:
            return written
        collection, _, short = written.rpartition(".")
        name = short if short in _own_modules() else _aliased_by(short)
        if name is None or self.local.module(written):
            return None
        return name if not collection or collection in self.collections(name) else None

    def find(self, written: str, collections: Sequence[str] = ()) -> str | None:
        """The module that a task means by this name: kplay's if there is one, or else Ansible's."""
        own = self.resolve(written)
        if own and not self.shadowed_by(written, collections):
            return own
        if not written.startswith(f"{_OWN}."):
            with suppress(NoAnsible):
                found = self.ansible.find(written, collections)
                named = found.name if isinstance(found, AnsibleModule) else None
                return (self.resolve(found.name) if "." in found.name else None) or named
        return None

    def collection_folder(self, name: str) -> Path | None:
        """Where Ansible finds a collection. This starts Ansible."""
        with suppress(NoAnsible):
            if folder := self.bridge.call("names.collection_folder", {"name": str(name)}):
                return Path(folder)
        return None

    def shadowed_by(self, written: str, collections: Sequence[str]) -> str | None:
        """A collection that has this short name, and that the task lists before the home of kplay's."""
        if not (collections and "." not in written and (own := self.resolve(written))):
            return None
        homes = self.collections(own)
        roots = [Path(folder, "collections") for folder in self.bridge.folders[0]]
        for collection in takewhile(lambda each: each not in homes, map(str, collections)):
            for root in (*roots, *self.collection_folders):
                base = root if root.name == "ansible_collections" else root / "ansible_collections"
                plugins = base.joinpath(*collection.split("."), "plugins")
                if any(any((plugins / kind).glob(f"{written}.*")) for kind in ("modules", "action")):
                    return collection
        return None

    def counterpart(self, name: str, written: str) -> str | None:
        """The full name of Ansible's module that could stand in for one of kplay's, installed or not."""
        traits = self.traits(name)
        if name not in _own_modules() or traits.collection == _OWN or written.startswith(f"{_OWN}."):
            return None
        return (
            None if traits.imports or traits.includes or traits.steers_play else f"{traits.collection}.{name}"
        )

    def taking(self, name: str, written: str, args: Mapping[str, Any]) -> str:
        """`name`, unless it refuses some of these arguments and Ansible's module takes all of those."""
        parameters = self.parameters(name)
        plain = {word: value for word, value in args.items() if not is_template(word)}
        words = [word for word in plain if parameters.objection(word)]
        values = {
            word: value
            for word, value in plain.items()
            if value is not None
            and not parameters.serves(word, value)
            and not any(map(is_template, as_tuple(value)))
        }
        if (words or values) and (counterpart := self.counterpart(name, written)):
            with suppress(NoAnsible, BridgeError):
                found = self.ansible.find(counterpart)
                if isinstance(found, AnsibleModule) and self.ansible.documents(found, words, values):
                    self._stands_in_for[found.name] = name
                    return found.name
        return name

    def module_of(self, task: Task) -> str | None:
        """A role that was read after the task may have brought its module, or one that shadows it."""
        traits = task.traits
        written = str(task.module) if traits.gathers_facts and task.action in traits.aliases else task.action
        is_settled = task.module and (traits.includes or traits.steers_play or not self.local.module(written))
        if is_settled or is_template(written):
            return task.module
        return self.find(written, task.keywords.collections)

    def ansible_module(self, name: str | None) -> AnsibleModule | None:
        """None for one of kplay's."""
        return self.ansible.found.get(name or "")

    def collections(self, name: str) -> Sequence[str]:
        home = self.traits(name).collection
        return [_OWN] if home == _OWN else list(dict.fromkeys((home, *_BUILTIN, _OWN)))

    def load(self, name: str) -> ModuleType:
        return self._added.get(name) or _own_module(name)

    def parameters(self, name: str) -> type[Parameters]:
        if name in _WINDOWS_COMMANDS:
            return _WindowsCommandParameters
        declared: type[Parameters] = _AnyParameters if self.ansible_module(name) else self.load(name).Params
        return declared

    def result_keys(self, name: str) -> Mapping[str, str] | None:
        """None if they are not known."""
        return None if self.ansible_module(name) else getattr(self.load(name), "RETURNS", None)

    def traits(self, name: str | None) -> Traits:
        """A module that is not known, or not yet, has none."""
        if found := self.ansible_module(name):
            own = self.traits(self._stands_in_for.get(found.name))
            facts = own.brings_facts or found.brings_facts
            once = own.runs_once or found.runs_once
            return own._replace(aliases=(), brings_facts=facts, runs_once=once, diff_shape="as_given")
        if name is None or not (name in self._added or name in _own_modules()):
            return NO_TRAITS
        return _traits_of(self.load(name))

    def is_action(self, name: str) -> bool:
        return name in self._added or _own_modules().get(name) is actions

    def is_one_call(self, name: str) -> bool:
        """Whether the controller's whole part is to build a call for the node."""
        if found := self.ansible_module(name):
            return found.action_plugin is None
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
