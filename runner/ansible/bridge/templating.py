"""Finds Ansible's filters, tests and lookups, and runs each through one fixed expression."""

import re
from collections.abc import Mapping
from typing import Any

from ansible import constants
from ansible.plugins import loader
from ansible.template import Templar, trust_as_template
from jinja2 import Undefined, UndefinedError

from . import kplay, trust
from .variables import Variables
from .vaults import data_loader

_EXPRESSIONS = {
    "filter": "kplay_args[0] | {name}(*kplay_args[1:], **kplay_options)",
    "test": "kplay_args[0] is {name}(*kplay_args[1:], **kplay_options)",
    "lookup": "lookup(kplay_name, *kplay_args, wantlist=True, **kplay_options)",
}
_REDIRECTED = re.compile(r"Invalid plugin FQCN \(([\w.]+)\)")


def find(kind: str, name: str) -> dict[str, Any]:
    """`path` is None if there is none. `name` is then the last one that a redirect led to."""
    plugin = None
    try:
        plugin, context = getattr(loader, f"{kind}_loader").get_with_context(name)
        name = (context.redirect_list or [name])[-1]
    except KeyError as error:
        name = redirected[1] if (redirected := _REDIRECTED.search(str(error))) else name
    finally:
        warnings = kplay.warnings[:]
        kplay.warnings.clear()
    if plugin is None:
        return {"name": name, "path": None, "warnings": warnings}
    return {
        "name": plugin.ansible_name,
        "path": plugin._original_path,
        "warnings": warnings,
        "options": list(constants.config.get_configuration_definitions(kind, plugin._load_name)),
        "sees_undefined": getattr(plugin, "accept_args_markers", False),
    }


def call(
    kind: str, name: str, args: list[Any], options: dict[str, Any], basedir: str | None = None, mark: str = ""
) -> Any:
    """An undefined member of the result comes back as `mark`, followed by Ansible's message about it."""
    if kind != "lookup" and not all(part.isidentifier() for part in name.split(".")):
        raise ValueError(f"{name!r} cannot be the name of a {kind}")
    trust.note_data([args, options])
    given = {"kplay_name": name, "kplay_args": args, "kplay_options": options}
    return Templar(data_loader(basedir), Variables()).evaluate_expression(
        trust_as_template(f"kplay_storable({_EXPRESSIONS[kind].format(name=name)})"),
        local_variables=given | {"kplay_storable": lambda result: _storable(result, mark)},
    )


def _storable(value: Any, mark: str) -> Any:
    """Ansible is strict about an expression's result, but in kplay the expression may go on."""

    def member(key: Any) -> Any:
        try:
            return _storable(value[key], mark)
        except UndefinedError as error:
            return _storable(getattr(error, "source", None), mark)

    if isinstance(value, Undefined):
        return mark + value._undefined_message
    if isinstance(value, Mapping):
        return {key: member(key) for key in value}
    if isinstance(value, list | tuple):
        return [member(index) for index in range(len(value))]
    is_foreign = not type(value).__module__.startswith(("builtins", "datetime", "ansible."))
    return kplay.plain(value) if is_foreign else value
