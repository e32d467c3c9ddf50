"""Runs one of Ansible's action plugins."""

import inspect
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from ansible import constants
from ansible.errors import AnsibleAction, AnsibleActionFail, AnsibleError
from ansible.playbook.play import Play
from ansible.playbook.play_context import PlayContext
from ansible.playbook.task import Task
from ansible.plugins import loader
from ansible.plugins.action import ActionBase
from ansible.template import Templar

from . import connection, kplay, trust
from .variables import Variables
from .vaults import data_loader

_NETWORK_BASE = "ansible_collections.ansible.netcommon.plugins.action.network"


class _Task(Task):  # type: ignore[misc]
    """One with no block around it, and of whose play only the name is known."""

    search_path: list[str] = []
    place = ""  # The file and line.

    def get_play(self) -> Any:
        return _with(Play(), {"name": Variables().get("ansible_play_name")})

    def get_path(self) -> str:
        return self.place

    def get_search_path(self) -> list[str]:
        return list(self.search_path)


class _Role:
    """Plugins ask a task's role where its templates are."""

    def __init__(self, name: str, path: str) -> None:
        self._role_name, self._role_path = name, path

    def get_name(self, include_role_fqcn: bool = True) -> str:
        return self._role_name if include_role_fqcn else self._role_name.rpartition(".")[2]

    def get_role_path(self) -> str:
        return self._role_path


def describe(plugin: str) -> dict[str, bool]:
    """A plugin that cannot be imported says so when it is run."""
    with suppress(Exception):
        kind = _load(plugin, class_only=True)
        is_network = any(each.__module__ == _NETWORK_BASE for each in kind.__mro__)
        # The socket is that of a persistent connection, such as httpapi.
        has_only_socket = _mentions(kind, "socket_path") and not _mentions(kind, "_low_level_execute")
        return {"runs_once": bool(kind.BYPASS_HOST_LOOP), "needs_device": is_network or has_only_socket}
    return {}


def run(
    plugin: str,
    task: Mapping[str, Any],
    play_context: Mapping[str, Any],
    playbook_dir: str,
    search_path: list[str],
    place: str,
    role: Mapping[str, str] | None,
    scratch: str,
) -> Any:
    """`task` and `play_context` hold attributes of Ansible's objects of those names."""
    connection.install()
    _forward_changes()
    trust.note_data(task["args"])
    constants.DEFAULT_LOCAL_TMP = scratch  # Opened vaults land there, and kplay removes it.
    files, variables = data_loader(playbook_dir), Variables()
    _Task.search_path, _Task.place = search_path, place
    context = _with(PlayContext(), play_context)
    link = connection.Connection(context)
    action = _load(
        plugin,
        task=_with(_Task(), {**task, "_loader": files, "_role": role and _Role(**role)}),
        connection=link,
        play_context=context,
        loader=files,
        templar=Templar(files, variables),
        shared_loader_obj=loader,
    )
    link.knows_check_mode = _mentions(type(action), "check_mode")
    try:
        return action.run(task_vars=variables)
    except AnsibleActionFail as failure:
        return {**failure.result, "failed": True, "msg": str(failure)}
    except AnsibleAction as ending:
        # By name, since the class is deprecated.
        skips = any(kind.__name__ == "AnsibleActionSkip" for kind in type(ending).__mro__)
        said = {"msg": ending.message} if ending.message else {}
        return {**ending.result, **said, **({"skipped": True} if skips else {})}
    finally:
        action.cleanup()


def _forward_changes() -> None:
    """Newer releases give a plugin these methods, in place of keys in its result."""

    def register_host_variables(self: Any, variables: Any, layer: Any = None) -> None:
        kplay.ask("register_variables", getattr(layer, "name", "REGISTER_VARS"), variables)

    def add_host(self: Any, host_name: str, *, host_vars: Any = None, parent_group_names: Any = None) -> Any:
        return kplay.ask("add_host", host_name, parent_group_names or [], host_vars or {})

    def add_group(self: Any, group_name: str, *, parent_group_names: Any = None) -> Any:
        return kplay.ask("add_group", group_name, parent_group_names or [])

    for method in (register_host_variables, add_host, add_group):
        if hasattr(ActionBase, method.__name__):
            setattr(ActionBase, method.__name__, method)


def _load(plugin: str, **arguments: Any) -> Any:
    if (found := loader.action_loader.get(plugin, **arguments)) is None:
        raise AnsibleError(f"the action plugin `{plugin}` cannot be loaded")
    return found


def _mentions(kind: type, word: str) -> bool:
    """Whether a plugin's code has the word, or that of a plugin on which it is built."""
    own = (each for each in kind.__mro__ if issubclass(each, ActionBase) and each is not ActionBase)
    for path in map(inspect.getfile, own):
        with open(path, "rb") as file:
            if word.encode() in file.read():
                return True
    return False


def _with(target: Any, attributes: Mapping[str, Any]) -> Any:
    for name, value in attributes.items():
        setattr(target, name, value)
    return target
