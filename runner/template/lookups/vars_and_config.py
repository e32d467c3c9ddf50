"""The lookups that read variables, the inventory and settings."""

import os
import re
from typing import Any

from jinja2.utils import missing

from runner.config.settings import SETTINGS, AnsibleConfig
from runner.config.values import search_path
from runner.model.errors import near_miss
from runner.template.scope import Scope
from runner.template.undefined import UndefinedValue
from runner.template.values import settle

_FIELDS = {setting.constant: name for name, setting in SETTINGS.items()} | {"CONFIG_FILE": "file"}
_FIXED = {"DEFAULT_JINJA2_NATIVE": True, "DEFAULT_UNDEFINED_VAR_BEHAVIOR": True}


def variables(scope: Scope, terms: list[Any], *, default: Any = missing) -> list[Any]:
    found = []
    for name in settle(terms):
        if not isinstance(name, str):
            raise TypeError(f"a variable's name is a string, not {name!r}")
        value = scope.variable(name, default)
        found.append(UndefinedValue(f"No variable named {name!r} was found") if value is missing else value)
    return found


def varnames(scope: Scope, terms: list[Any]) -> list[Any]:
    scope.reads_outside("the names of variables")
    return [name for pattern in terms for name in scope.variables if re.search(pattern, name)]


def env(scope: Scope, terms: list[Any], *, default: Any = "") -> list[Any]:
    return [os.environ.get(name.split()[0], default) for name in settle(terms)]


def inventory_hostnames(scope: Scope, terms: list[Any]) -> list[Any]:
    scope.reads_outside("the inventory")
    return scope.backend.match_hosts(",".join(terms))


def config(scope: Scope, terms: list[Any], *, on_missing: str = "error") -> list[Any]:
    if on_missing not in ("error", "warn", "skip"):
        raise ValueError(f"on_missing is error, warn or skip, not {on_missing!r}")
    known = _FIELDS.keys() | _FIXED.keys()
    for name in terms:
        if name not in known:
            problem = f"kplay has no setting {name!r}{near_miss(name, known)}"
            if on_missing == "error" or scope.plugins.lookups.counterpart("ansible.builtin.config"):
                raise NotImplementedError(problem)  # Ansible's lookup then answers, if there is one.
            if on_missing == "warn":
                scope.backend.warn(problem)
    return [
        _FIXED.get(name) or _setting(scope.backend.config, _FIELDS[name]) for name in terms if name in known
    ]


def _setting(config: AnsibleConfig, name: str) -> Any:
    is_folders = name in SETTINGS and SETTINGS[name].read is search_path
    value = config.search_path(name) if is_folders else getattr(config, name)
    if isinstance(value, tuple):
        return list(map(str, value))
    return str(value) if isinstance(value, os.PathLike) else value


LOOKUPS: dict[str, Any] = {
    "config": config,
    "env": env,
    "inventory_hostnames": inventory_hostnames,
    "varnames": varnames,
    "vars": variables,
}
