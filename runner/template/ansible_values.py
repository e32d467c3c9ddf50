"""Values and variables as Ansible's plugins get them."""

import re
from collections.abc import Iterator, Mapping, MappingView
from typing import Any

from jinja2 import Undefined
from jinja2.utils import missing

from runner.ansible.client import Callbacks
from runner.model.errors import KplayError
from runner.model.source import Authored
from runner.template.blocking import TemplateStopped
from runner.template.render_stack import RenderScope
from runner.template.undefined import OMIT, UndefinedValue
from runner.template.values import SCALARS, LazyMapping

_UNSAFE_IN_A_LITERAL = re.compile(r"[^\w .,:;'`/()?-]")


class Handover:
    """What one request is given. An undefined member fails only if the plugin uses it, as in Ansible."""

    def __init__(self, scope: RenderScope) -> None:
        self._scope = scope
        self._undefined: dict[str, UndefinedValue] = {}
        self._listed: set[tuple[str, ...]] = set()

    @property
    def callbacks(self) -> Callbacks:
        """Those that `Variables` in the bridge needs."""
        return {"variable": self._variable, "variable_names": self._names}

    def value(self, value: Any) -> Any:
        if type(value) in SCALARS:
            return value
        if isinstance(value, UndefinedValue):
            hint = _UNSAFE_IN_A_LITERAL.sub(" ", value.error().message)
            self._undefined[hint] = value
            return Authored(f'{{{{ undef("{hint}") }}}}')
        if isinstance(value, Undefined):  # An inline `if` with no `else`.
            return ""
        if isinstance(value, Mapping):
            return {key: self.value(member) for key in value if (member := value[key]) is not OMIT}
        if isinstance(value, list | tuple | MappingView | Iterator):
            members = [self.value(member) for member in value if member is not OMIT]  # type: ignore[union-attr]
            return tuple(members) if isinstance(value, tuple) else members
        return Authored("{{ omit }}") if value is OMIT else value

    def undefined_in(self, message: str) -> UndefinedValue:
        """The value that this error of Ansible's is about."""
        handed = (value for hint, value in self._undefined.items() if hint in message)
        return next(handed, UndefinedValue(message))

    def _names(self, *path: str) -> list[str]:
        self._listed.add(path)
        return list(self._at(path))

    def _variable(self, *path: str) -> list[Any]:
        try:
            value = self._at(path)
            if value is missing:
                return ["absent"]
            return ["mapping"] if isinstance(value, LazyMapping) else ["value", self.value(value)]
        except KplayError as error:
            if path[:-1] not in self._listed or isinstance(error, TemplateStopped):
                raise
            # The plugin is copying every variable, and may never use this one.
            return ["value", self.value(UndefinedValue(error.message))]

    def _at(self, path: tuple[str, ...]) -> Any:
        value = self._scope.variable(path[0], missing) if path else self._scope.variables
        for name in path[1:]:
            value = value.get(name, missing)
        return value
