"""The keywords of the language: where each may stand, and how the inherited ones add up."""

import keyword
from collections.abc import Collection, Mapping
from dataclasses import fields, replace
from typing import Any

from runner.agent.convert import convert
from runner.model.errors import KplayError, LoadErrors, near_miss
from runner.model.source import derived, is_template, position_of
from runner.model.tasks import Keywords

INHERITED = frozenset(field.name for field in fields(Keywords))
# These describe the SSH connection and sudo. kplay has neither, and is root already.
WITHOUT_EFFECT = frozenset({"port", "become_method", "become_flags", "become_exe"})
_COMMON = INHERITED | WITHOUT_EFFECT | {"name", "debugger"}

BLOCK = _COMMON | {"block", "rescue", "always"}
ROLE_ENTRY = _COMMON - {"notify"} | {"role"}
TASK = _COMMON | {
    *("action", "local_action", "args", "register", "loop", "loop_control"),
    *("changed_when", "failed_when", "until", "retries", "delay", "async", "poll"),
}
HANDLER = TASK | {"listen"}
DYNAMIC_INCLUDE = frozenset(
    {
        *("action", "args", "collections", "debugger", "ignore_errors", "listen", "loop", "loop_control"),
        *("name", "no_log", "register", "run_once", "tags", "timeout", "vars", "when"),
    }
)
PLAY = _COMMON - {"when", "notify", "delegate_to", "delegate_facts"} | {
    *("hosts", "roles", "pre_tasks", "tasks", "post_tasks", "handlers", "vars_files", "vars_prompt"),
    *("gather_facts", "gather_subset", "gather_timeout", "fact_path"),
    *("serial", "strategy", "order", "max_fail_percentage", "force_handlers"),
}
PLAYBOOK_IMPORT = frozenset({"name", "vars", "when", "tags"})

TYPES: Mapping[str, Any] = {
    **dict.fromkeys(("any_errors_fatal", "become", "check_mode", "delegate_facts", "diff"), bool),
    **dict.fromkeys(("ignore_errors", "ignore_unreachable", "no_log", "run_once"), bool),
    **dict.fromkeys(("throttle", "timeout", "retries", "async", "poll"), int),
    "delay": float,
}
CONNECTIONS = ("kplay", "local", "ssh", "smart", "paramiko", "paramiko_ssh")


def refuse_unknown(entry: Mapping[Any, Any], known: Collection[str], where: str) -> None:
    errors = [
        KplayError(f"no keyword `{key}` in {where}{near_miss(key, known)}", position=position_of(key, entry))
        for key in entry
        if key not in known
    ]
    if errors:
        raise LoadErrors(errors)


def as_tuple(value: Any) -> tuple[Any, ...]:
    return () if value is None else tuple(value) if isinstance(value, list) else (value,)


def key_in(entry: Mapping[Any, Any], name: str) -> object:
    """The key as it was written, for its position; or the entry, if it lacks the key."""
    return next((key for key in entry if key == name), entry)


def typed(name: str, value: Any, kind: Any, near: object = None) -> Any:
    """A keyword's value as its type. `near` places the error if the value cannot."""
    try:
        return convert(value, kind, expand_paths=False)
    except ValueError as error:
        raise KplayError(f"`{name}` {error}", position=position_of(value, near)) from None


def expect(kind: type, value: Any, what: str, near: object = None) -> Any:
    """`value` if it is of that kind, and an empty one in place of nothing."""
    if value is None:
        return kind()
    if not isinstance(value, kind):
        noun = "list" if kind is list else "mapping"
        remedy = "Start each entry with `- `." if kind is list else "Write one `name: value` on each line."
        raise KplayError(f"{what} must be a {noun}", remedy, position_of(value, near))
    return value


def check_variable_name(name: Any, near: object = None) -> None:
    reserved = name in ("true", "false", "none", "True", "False", "None", "not")
    if not (isinstance(name, str) and name.isidentifier() and name.isascii()) or reserved:
        remedy = "Use letters, digits and underscores, and start with a letter."
        if isinstance(name, str) and keyword.iskeyword(name.title()):
            remedy = "Choose a name that Jinja does not reserve."
        raise KplayError(f"`{name}` is not a valid variable name", remedy, position_of(name, near))


def variables(entry: Mapping[str, Any]) -> Mapping[str, Any]:
    found: Mapping[str, Any] = expect(dict, entry.get("vars"), "`vars`", entry)
    for name in found:
        check_variable_name(name, found)
    return found


def inherit(outer: Keywords, entry: Mapping[str, Any]) -> Keywords:
    """The keywords inside `entry`, which is a play, role entry, block or task."""
    _check_values(entry)
    own = {str(name): value for name, value in entry.items() if name in INHERITED and value is not None}
    if not own:
        return outer
    added = {
        "when": as_tuple(own.get("when")),
        "tags": _tags(own.get("tags")),
        "vars": (variables(entry),) if "vars" in own else (),
        "environment": as_tuple(own.get("environment")),
        "collections": as_tuple(own.get("collections")),
        "module_defaults": tuple(
            expect(dict, each, "`module_defaults`", entry) for each in as_tuple(own.get("module_defaults"))
        ),
    }
    return replace(outer, **own | {name: getattr(outer, name) + more for name, more in added.items()})


def _tags(value: Any) -> tuple[Any, ...]:
    if isinstance(value, list):
        return tuple(tag for member in value for tag in _tags(member))
    if value is None or is_template(value):
        return as_tuple(value)
    return tuple(derived(tag.strip(), value) for tag in str(value).split(","))


def _check_values(entry: Mapping[str, Any]) -> None:
    for name, value in entry.items():
        if value is None or is_template(value):
            continue
        if name in TYPES:
            typed(name, value, TYPES[name], name)
        elif name == "connection":
            check_connection(value)
        elif name == "debugger" and value != "never":
            raise KplayError("kplay has no task debugger", "Remove `debugger`.", position_of(name))


def check_connection(name: Any) -> str:
    short = str(name).removeprefix("ansible.builtin.")
    if short not in CONNECTIONS:
        raise KplayError(
            f"the connection `{name}` is not supported",
            "kplay reaches nodes through the cluster. Remove it, or use `local` for this machine.",
            position_of(name),
        )
    return short
