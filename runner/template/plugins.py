"""A project's filters, tests and lookups by name."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Protocol, Self

from runner.ansible.plugins import AnsiblePlugin, AnsiblePlugins, Lacking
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
# Ansible's would read the default kubeconfig's cluster, which need not be the run's.
_ONLY_KPLAYS = frozenset({("lookup", "k8s")})


class UnknownPlugin(TemplateError):
    """A filter, test or lookup that neither kplay nor the user's Ansible has."""


def short_name(name: str) -> str:
    collection, _, short = name.rpartition(".")
    return short if collection in COLLECTIONS else name


@dataclass(eq=False)
class PluginTable:
    """The plugins of one kind. kplay's own come before Ansible's, unless the project brings that name."""

    kind: str
    load_built_in: Callable[[], Mapping[str, Function]]  # Called only once a template needs one.
    ansible: AnsiblePlugins
    local: Mapping[tuple[str, str], Path]  # The project's own files, by kind and name.
    added: dict[str, Function] = field(default_factory=dict)

    def add(self, name: str, function: Function) -> None:
        """It answers to `name` alone, so one of kplay's that it hides keeps its qualified names."""
        self.added[name] = function

    def copy(self, ansible: AnsiblePlugins, local: Mapping[tuple[str, str], Path]) -> Self:
        return replace(self, ansible=ansible, local=local, added=dict(self.added))

    def __contains__(self, name: str) -> bool:
        return self._get(name) is not None

    def find(self, name: str) -> Function | AnsiblePlugin:
        if function := self._get(name):
            return function
        raise self.unknown(name)

    def counterpart(self, name: str) -> AnsiblePlugin | None:
        """Ansible's plugin for a call that kplay's of the same name does not take."""
        found = None if name in self.added else self.ansible.find(self.kind, name)
        if isinstance(found, AnsiblePlugin) and (self.kind, short_name(found.name)) not in _ONLY_KPLAYS:
            return self.ansible.use(found)
        return None

    def unknown(self, name: str, position: Position | None = None) -> UnknownPlugin:
        lacking = self.ansible.find(self.kind, name)
        assert isinstance(lacking, Lacking)
        if path := self._local_file(name):
            message = f"the project's own {self.kind} {name!r} in {path} cannot be loaded"
        else:
            local = [each for kind, each in self.local if kind == self.kind]
            message = f"kplay has no {self.kind} named {name!r}"
            if not lacking.reason:
                message += near_miss(short_name(name), [*self.load_built_in(), *self.added, *local])
        return UnknownPlugin(f"{message}{lacking.reason and ': '}{lacking.reason}", lacking.remedy, position)

    def _get(self, name: str) -> Function | AnsiblePlugin | None:
        if name in self.added:
            return self.added[name]
        if (own := self.load_built_in().get(short_name(name))) and not self._local_file(name):
            return own
        found = self.ansible.find(self.kind, name)
        if isinstance(found, Lacking):  # Only Ansible can tell that the project's file replaces nothing.
            return own if own and not self.ansible.bridge.absence() else None
        # An old name may redirect to one that kplay has.
        own = None if found.is_local else self.load_built_in().get(short_name(found.name))
        return own or self.ansible.use(found)

    def _local_file(self, name: str) -> Path | None:
        return self.local.get((self.kind, name.removeprefix("ansible.legacy."))) if self.local else None

    def failure(self, name: str, error: Exception) -> TemplateError:
        return TemplateError(f"The {self.kind} {short_name(name)!r} failed: {complaint(error)}")


class Plugins(Protocol):
    """The part of a project's registry that templates use."""

    filters: PluginTable
    tests: PluginTable
    lookups: PluginTable
