"""Runs Ansible's filters, tests and lookups, each through one fixed expression."""

from typing import Any

from ansible.template import Templar, trust_as_template

from .variables import Variables
from .vaults import data_loader

_EXPRESSIONS = {
    "filter": "kplay_args[0] | {name}(*kplay_args[1:], **kplay_options)",
    "test": "kplay_args[0] is {name}(*kplay_args[1:], **kplay_options)",
    "lookup": "query(kplay_name, *kplay_args, **kplay_options)",
}


def call(kind: str, name: str, args: list[Any], options: dict[str, Any], basedir: str | None = None) -> Any:
    if kind != "lookup" and not all(part.isidentifier() for part in name.split(".")):
        raise ValueError(f"{name!r} cannot be the name of a {kind}")
    templar = Templar(data_loader(basedir), Variables())
    return templar.evaluate_expression(
        trust_as_template(_EXPRESSIONS[kind].format(name=name)),
        local_variables={"kplay_name": name, "kplay_args": args, "kplay_options": options},
    )
