"""Finds which module a task calls, and with what, in any of the spellings that Ansible accepts."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from runner.agent.convert import convert
from runner.agent.spec import REQUIRED, Parameters
from runner.agent.traits import Traits
from runner.ansible.client import Bridge
from runner.ansible.errors import install_command
from runner.ansible.modules import AnsibleModule, AnsibleModules
from runner.model.errors import KplayError, LoadErrors, near_miss
from runner.model.source import derived, is_template, position_of
from runner.model.tasks import Task
from runner.playbook.key_values import parse_key_values
from runner.playbook.local_plugins import LocalPlugins

# In a command line, any other `a=b` is part of the command.
_COMMAND_OPTIONS = (
    *("creates", "removes", "chdir", "executable", "warn"),
    *("stdin", "stdin_add_newline", "strip_empty_ends"),
)
_FIRST_WORD = re.compile(r"\s*((?:\{\{.*?\}\}|\S)+)\s*(.*)", re.DOTALL)


class Modules(Protocol):
    ansible: AnsibleModules
    bridge: Bridge
    local: LocalPlugins

    def names(self) -> Collection[str]: ...

    def resolve(self, written: str) -> str | None:
        """kplay's name for a module, given an alias or a collection-qualified name.

        None also where the project brings its own module of that name.
        """

    def find(self, written: str, collections: Sequence[str] = ()) -> str | None: ...

    def shadowed_by(self, written: str, collections: Sequence[str]) -> str | None: ...

    def counterpart(self, name: str, written: str) -> str | None: ...

    def taking(self, name: str, written: str, args: Mapping[str, Any]) -> str: ...

    def module_of(self, task: Task) -> str | None: ...

    def ansible_module(self, name: str | None) -> AnsibleModule | None: ...

    def collections(self, name: str) -> Sequence[str]:
        """Those under which a module may be named, its home first."""

    def parameters(self, name: str) -> type[Parameters]: ...

    def traits(self, name: str | None) -> Traits: ...


@dataclass(frozen=True)
class Invocation:
    action: str
    module: str | None
    args: Mapping[str, Any]
    bulk_args: tuple[Any, ...]


def read_invocation(
    entry: Mapping[str, Any], keywords: Collection[str], modules: Modules, collections: Sequence[str]
) -> Invocation:
    action, value, inline = _action(entry, keywords, modules)
    module = None if is_template(action) else modules.find(action, collections)
    args: dict[str, Any] = {}
    bulk: list[Any] = []
    if is_template(entry.get("args")):
        bulk.append(entry["args"])
    elif entry.get("args") is not None:
        args |= _mapping(entry["args"], "`args`", entry)
    if isinstance(value, str):
        command_line = modules.traits(module).takes_command_line
        pairs, rest = parse_key_values(value, _COMMAND_OPTIONS if command_line else None)
        args |= pairs
        free_form = modules.parameters(module).free_form if module else None
        if rest.strip() and free_form:
            args[free_form] = rest if command_line else derived(rest.strip(), rest)
        elif is_template(rest):
            bulk.append(derived(rest.strip(), rest))
        elif rest.strip() and module:
            remedy = f"Write `name=value` pairs or a mapping; `kplay doc {module}` lists the parameters."
            raise KplayError(f"`{module}` takes no bare text, but got `{rest}`", remedy, position_of(value))
    elif value is not None:
        args |= _mapping(value, f"the arguments of `{action}`", action)
    args |= inline
    return Invocation(action, module and modules.taking(module, action, args), args, tuple(bulk))


def objections(invocation: Invocation, modules: Modules) -> Iterator[KplayError]:
    """The parameters that neither kplay's module nor Ansible's takes."""
    if (module := invocation.module) is None:
        return
    parameters = modules.parameters(module)
    for name in invocation.args:
        if not is_template(name) and (objection := parameters.objection(name)):
            if modules.taking(module, invocation.action, {name: None}) != module:
                continue  # Another parameter is the trouble.
            remedy = f"`kplay doc {module}` lists the parameters."
            if "did you mean" not in objection:
                remedy += _way_to_counterpart(modules.counterpart(module, invocation.action), modules)
            yield KplayError(f"`{module}`: {objection}", remedy, position_of(name, invocation.action))


def _way_to_counterpart(counterpart: str | None, modules: Modules) -> str:
    has_ansible = counterpart is not None and modules.bridge.absence() is None
    if not counterpart or (has_ansible and isinstance(modules.ansible.find(counterpart), AnsibleModule)):
        return ""
    command = install_command(counterpart, has_ansible=has_ansible)
    return f" If `{counterpart}` takes this one, run `{command}`, and kplay hands it the task."


def mistakes(invocation: Invocation, modules: Modules, complete: bool) -> Iterator[KplayError]:
    """The plain values that the module would refuse. Of `complete` arguments, also what is missing."""
    if invocation.module is None:
        return
    parameters = modules.parameters(invocation.module)
    declared, spellings = parameters.declared(), parameters.spellings()
    for word, value in invocation.args.items():
        if word in spellings and isinstance(value, str | int | float) and not is_template(value):
            try:
                convert(value, declared[spellings[word]].kind, expand_paths=False)
            except ValueError as error:
                yield KplayError(
                    f"`{invocation.module}`: `{word}` {error}", position=position_of(value, word)
                )
    if complete and not invocation.bulk_args and all(word in spellings for word in invocation.args):
        given = {spellings[word] for word in invocation.args}
        for name in (name for name in declared if declared[name].default is REQUIRED and name not in given):
            message = f"`{invocation.module}`: the parameter `{name}` is required"
            yield KplayError(message, position=position_of(invocation.action))


def _mapping(value: Any, what: str, near: object) -> Mapping[str, Any]:
    if not isinstance(value, dict):
        remedy = "Write a mapping of parameters. If this is meant as text, quote it."
        raise KplayError(f"{what} must be a mapping", remedy, position_of(value, near))
    return value


def _action(
    entry: Mapping[str, Any], keywords: Collection[str], modules: Modules
) -> tuple[str, Any, Mapping[str, Any]]:
    """The module as written, its value, and the arguments that stand beside `module:`."""
    spelled_out = [key for key in ("action", "local_action") if key in entry]
    others = [key for key in entry if key not in keywords and not str(key).startswith("with_")]
    if not spelled_out and not others:
        raise KplayError("this task names no module", "`kplay doc` lists the modules.", position_of(entry))
    if len(spelled_out + others) > 1 or not all(isinstance(key, str) for key in others):
        raise LoadErrors(_surplus(spelled_out + others, entry, keywords, modules))
    if others:
        return others[0], entry[others[0]], {}
    line, inline = entry[spelled_out[0]], {}
    if isinstance(line, dict):
        inline = {name: value for name, value in line.items() if name not in ("module", "args")}
        inline |= _mapping(line.get("args", {}), "`args`", line)
        line = line.get("module")
    if not isinstance(line, str) or not (words := _FIRST_WORD.match(line)):
        raise KplayError(f"`{spelled_out[0]}` names no module", position=position_of(entry))
    return derived(words[1], line), derived(words[2], line), inline


def _surplus(
    keys: list[Any], entry: Mapping[str, Any], keywords: Collection[str], modules: Modules
) -> Iterator[KplayError]:
    """Explain a task in which more than one key could be the module."""
    known = [key for key in keys if key in keywords or modules.resolve(str(key))]
    action = known[0] if known else next((key for key in keys if not near_miss(key, keywords)), keys[0])
    module = modules.resolve(str(action))
    for key in keys:
        position = position_of(key, entry)
        if key is action and isinstance(key, str):
            continue
        if module and key in modules.parameters(module).spellings():
            yield KplayError(
                f"`{key}` is a parameter of `{action}`", f"Indent it under `{action}`.", position
            )
        elif key in known:
            yield KplayError(f"this task calls both `{action}` and `{key}`", "Make it two tasks.", position)
        else:
            yield KplayError(f"no keyword `{key}` in a task{near_miss(key, keywords)}", position=position)
