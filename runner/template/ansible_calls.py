"""Runs one of Ansible's filters, tests or lookups for the template that is being rendered."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from runner.ansible.client import Bridge
from runner.ansible.errors import BridgeError
from runner.ansible.plugins import AnsiblePlugin
from runner.model.errors import TemplateError
from runner.model.source import Authored, is_template
from runner.template.ansible_values import Handover
from runner.template.render_stack import STACK, RenderScope
from runner.template.undefined import OMIT, UndefinedUsed

_UNDEFINED = os.urandom(16).hex()  # No node can guess it.


@dataclass(frozen=True)
class AnsibleCall:
    bridge: Bridge
    plugin: AnsiblePlugin
    name: str  # As it was written.

    def apply(self, scope: RenderScope, args: Sequence[Any], options: Mapping[str, Any]) -> Any:
        """As a filter or a test."""
        # It may read the controller's files, which only the tasks of a local host can change meanwhile.
        if scope.variables.get("ansible_connection") in ("local", "ansible.builtin.local"):
            scope.reads_outside(f"the {self.plugin.kind} {self.name}")
        return self._run(scope, args, options)

    def look_up(self, scope: RenderScope, terms: Sequence[Any], options: Mapping[str, Any]) -> list[Any]:
        scope.reads_outside(f"the lookup {self.name}")
        return list(self._run(scope, terms, options))

    def _run(self, scope: RenderScope, args: Sequence[Any], options: Mapping[str, Any]) -> Any:
        handover = Handover(scope)
        given = [[handover.value(each) for each in args], handover.value(options)]
        if self.plugin.kind == "lookup" and STACK.get():
            given = _with_literals_authored(given, STACK.get()[-1].source)
        for warning in self.plugin.warnings:
            self.bridge.warn_once(warning)
        request = {"kind": self.plugin.kind, "name": self.name, "args": given[0], "options": given[1]}
        try:
            result = self.bridge.call(
                "templating.call",
                request | {"basedir": scope.get("playbook_dir"), "mark": _UNDEFINED},
                callbacks=handover.callbacks,
            )
        except BridgeError as error:
            if "AnsibleValueOmittedError" in error.kinds:
                return OMIT
            if "AnsibleUndefinedVariable" not in error.kinds:
                raise self._failure(error) from None
            raise UndefinedUsed(handover.undefined_in(error.message)) from None
        return _with_undefined(result, handover)

    def _failure(self, error: BridgeError) -> TemplateError:
        said = error.message.partition(" failed: ")[2] or error.message
        return TemplateError(f"The {self.plugin.kind} {self.name!r} failed: {said}", error.remedy)


def _with_undefined(value: Any, handover: Handover) -> Any:
    if isinstance(value, dict):
        return {key: _with_undefined(member, handover) for key, member in value.items()}
    if isinstance(value, list):
        return [_with_undefined(member, handover) for member in value]
    is_marked = isinstance(value, str) and value.startswith(_UNDEFINED)
    return handover.undefined_in(value.removeprefix(_UNDEFINED)) if is_marked else value


def _with_literals_authored(value: Any, source: str) -> Any:
    """Jinja forgets who wrote a literal, and a lookup such as `dependent` takes one as an expression."""
    if isinstance(value, dict):
        return {key: _with_literals_authored(member, source) for key, member in value.items()}
    if isinstance(value, list):
        return [_with_literals_authored(member, source) for member in value]
    if type(value) is str and any(f"{quote}{value}{quote}" in source for quote in "'\""):
        return value if is_template(Authored(value)) else Authored(value)
    return value
