"""The lookups that read variables, the inventory and settings."""

import os
import re
from typing import Any

from jinja2.utils import missing

from runner.template.scope import Scope
from runner.template.template_files import MANAGED
from runner.template.undefined import UndefinedValue
from runner.template.values import settle

# Ansible's settings that kplay has a fixed answer for.
SETTINGS = {
    "DEFAULT_BECOME_USER": "root",
    "DEFAULT_HASH_BEHAVIOUR": "replace",
    "DEFAULT_JINJA2_NATIVE": True,
    "DEFAULT_MANAGED_STR": MANAGED,
    "DEFAULT_REMOTE_USER": None,
    "DEFAULT_UNDEFINED_VAR_BEHAVIOR": True,
    "INJECT_FACTS_AS_VARS": True,
}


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
    for name in terms:
        if name not in SETTINGS and on_missing != "skip":
            problem = f"kplay has no setting {name!r}; it has {', '.join(SETTINGS)}"
            if on_missing == "error":
                raise ValueError(problem)
            scope.backend.warn(problem)
    return [SETTINGS[name] for name in terms if name in SETTINGS]


LOOKUPS: dict[str, Any] = {
    "config": config,
    "env": env,
    "inventory_hostnames": inventory_hostnames,
    "varnames": varnames,
    "vars": variables,
}
