"""The modules that a playbook may call: the controller's actions and the node's modules."""

from collections.abc import Collection, Sequence
from functools import cache
from importlib import import_module
from pkgutil import iter_modules
from types import ModuleType

from runner import actions
from runner.agent import modules
from runner.agent.spec import Parameters
from runner.agent.traits import NO_TRAITS, Traits
from runner.playbook.local_plugins import LocalPlugins

ALIASES = {"systemd_service": "systemd", "yum": "dnf", "dnf5": "dnf", "gather_facts": "setup"}
_OWN = "kplay.builtin"
_BUILTIN = ("ansible.builtin", "ansible.legacy")
_ONLY_IN_KPLAY = (
    *("cordon", "drain", "uncordon", "wait_for_workloads"),
    *("node_annotation", "node_label", "node_taint"),
)
# ansible.builtin redirects to each of these.
_IN_COLLECTIONS = {
    "ansible.posix": ("authorized_key", "mount", "sysctl"),
    "community.crypto": ("openssh_keypair",),
    "community.general": (
        *("alternatives", "ini_file", "kernel_blacklist", "locale_gen", "modprobe", "pam_limits", "pamd"),
        *("timezone", "ufw", "zypper", "zypper_repository"),
    ),
}


class Registry:
    """Finds modules by file name, and imports one only when it is used."""

    def __init__(self) -> None:
        self.local = LocalPlugins()
        self._homes = {
            found.name: package.__name__
            for package in (modules, actions)
            for found in iter_modules(package.__path__)
            if not found.ispkg and not found.name.startswith("_")
        }

    def names(self) -> Collection[str]:
        return self._homes.keys()

    def resolve(self, written: str) -> str | None:
        collection, _, name = str(written).rpartition(".")
        name = ALIASES.get(name, name)
        if name not in self._homes or self.local.module(str(written)):
            return None
        return name if collection in ("", *self.collections(name)) else None

    def collections(self, name: str) -> Sequence[str]:
        if name in _ONLY_IN_KPLAY:
            return [_OWN]
        return [*(home for home, names in _IN_COLLECTIONS.items() if name in names), *_BUILTIN, _OWN]

    def load(self, name: str) -> ModuleType:
        return _imported(f"{self._homes[name]}.{name}")

    def parameters(self, name: str) -> type[Parameters]:
        declared: type[Parameters] = self.load(name).Params
        return declared

    def traits(self, name: str | None) -> Traits:
        """A module that is not known, or not yet, has none."""
        return getattr(self.load(name), "TRAITS", NO_TRAITS) if name and name in self._homes else NO_TRAITS

    def is_action(self, name: str) -> bool:
        return self._homes[name] == actions.__name__

    def is_one_call(self, name: str) -> bool:
        """Whether the controller's whole part is to build a call for the node."""
        return not self.is_action(name) or hasattr(self.load(name), "prepare")


_imported = cache(import_module)
