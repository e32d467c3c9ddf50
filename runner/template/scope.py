"""Rendering against one set of variables."""

import re
from collections import ChainMap
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from jinja2 import Template
from jinja2.utils import missing

from runner.model.errors import KplayError, TemplateError
from runner.model.source import Authored, Encrypted, Position, position_of
from runner.template.backend import TemplateBackend
from runner.template.blocking import in_thread, scheduled
from runner.template.environment import SEEN, ScopedContext, concat
from runner.template.extensions import require_extensions
from runner.template.jinja_compiler import (
    Compiled,
    Options,
    compile_expression,
    compile_template,
    is_wrapped,
    needs_rendering,
    with_final_newlines,
)
from runner.template.plugin_calls import run_loop
from runner.template.plugins import Plugins
from runner.template.render_stack import STACK, pushed
from runner.template.template_files import included_file, render_file
from runner.template.undefined import OMIT, UndefinedUsed, UndefinedValue, marker_for, type_name
from runner.template.values import (
    SCALARS,
    Decrypted,
    LazyDict,
    LazyMapping,
    printable_number,
    printed,
    settle,
)

OPAQUE_NAMES = frozenset({"hostvars", "vars"})
VARIABLE_PATH = re.compile(r"""\w+(\.\w+|\[\d+\]|\['[\w./ -]*'\]|\["[\w./ -]*"\])*""")


class NotYetKnown(BaseException):
    """The value depends on a task that has not run yet. Not an Exception, so no template can swallow it."""


class Templar:
    def __init__(self, backend: TemplateBackend, plugins: Plugins) -> None:
        self._backend = backend
        self._plugins = plugins

    def scope(self, variables: Mapping[str, Any], timeout: Any = None) -> "Scope":
        """`timeout` is the seconds that each template may take, as the author wrote them."""
        return Scope(self._backend, self._plugins, variables, timeout=timeout)


class Scope:
    __slots__ = ("_pending", "_timeout", "backend", "plugins", "variables")

    def __init__(
        self,
        backend: TemplateBackend,
        plugins: Plugins,
        variables: Mapping[str, Any],
        pending: Collection[str] | None = None,
        timeout: Any = None,
    ) -> None:
        self.backend = backend
        self.plugins = plugins
        self.variables = variables
        self._pending = pending
        self._timeout = timeout

    def with_variables(self, variables: Mapping[str, Any]) -> "Scope":
        layered: Mapping[str, Any] = ChainMap(variables, self.variables)  # type: ignore[arg-type]
        return Scope(self.backend, self.plugins, layered, self._pending, self._timeout)

    def ahead(self, pending: Collection[str]) -> "Scope":
        """This scope before earlier tasks have run. Whatever they could change raises NotYetKnown."""
        return Scope(self.backend, self.plugins, self.variables, pending, self._timeout)

    def within(self, seconds: float) -> "Scope":
        return Scope(self.backend, self.plugins, self.variables, self._pending, seconds)

    def view(self) -> Mapping[str, Any]:
        return View(self)

    def render(self, value: Any) -> Any:
        """`value` as plain data with its templates rendered, or OMIT."""
        kind = type(value)
        if kind in SCALARS:
            return printable_number(value) if kind is int else value
        if kind is Authored and not needs_rendering(value):
            return str(value)
        if isinstance(value, dict):
            return {
                str(key) if type(key) is Authored else key: plain
                for key, member in value.items()
                if (plain := self.render(member)) is not OMIT
            }
        if isinstance(value, list | tuple):
            return [plain for member in value if (plain := self.render(member)) is not OMIT]
        return self._finish(value, settle, self.open(value))

    def get(self, name: str, default: Any = None) -> Any:
        value = self._raw(name)
        return default if value is missing else self.render(value)

    def evaluate(self, expression: str) -> Any:
        """The value of a bare expression. Text that the author did not write may only name a variable."""
        if needs_rendering(expression) and is_wrapped(expression):
            named = self.open(expression)
            if not isinstance(named, str):
                return self._finish(expression, settle, named)
            expression = named
        if not isinstance(expression, Authored) and not VARIABLE_PATH.fullmatch(expression):
            raise _untrusted(None)
        return self._finish(expression, settle, self._run(expression, compile_expression))

    def holds(self, condition: object) -> bool:
        if isinstance(condition, bool):
            return condition
        position, lenient = position_of(condition), self.backend.config.allow_broken_conditionals
        if condition is None or (isinstance(condition, str) and not condition.strip()):
            if lenient:
                return True
            raise TemplateError("A condition cannot be empty", "Remove it, or write `true`.", position)
        if not isinstance(condition, str) and not lenient:
            raise _not_boolean(condition, position)
        value: Any = condition
        if isinstance(condition, Authored) and is_wrapped(condition):
            value = self.open(condition)
        if isinstance(value, str):
            if not isinstance(value, Authored):
                raise _untrusted(position)
            value = self._run(value, compile_expression)
        if not isinstance(value, bool):
            value = self._finish(condition, settle, value)
            if not lenient:
                raise _not_boolean(value, position)
        return bool(value)

    def lookup(self, name: str, terms: Any, **options: Any) -> list[Any]:
        """The items of `with_<name>`, from its terms as they were written.

        For `first_found`, the option `subdir` is the action's folder: files, templates or vars.
        """
        items: list[Any] = self._finish(terms, partial(run_loop, self, name, options), self.open(terms))
        return items

    def render_file(self, path: Path, name: str | None = None, **options: Any) -> str:
        text: str = self._finish(None, lambda path: printed(render_file(self, path, options, name)), path)
        return text

    # The rest serves this package: values are still lazy, and a failure is an UndefinedValue.

    def variable(self, name: str, default: Any = missing) -> Any:
        value = self._raw(name)
        if value is not missing:
            return self.open(value)
        return LazyMapping(self.variables, self.open) if name == "vars" else default

    def open(self, value: Any) -> Any:
        """A variable's value as a template sees it."""
        if type(value) in SCALARS:
            return value
        if isinstance(value, Authored):
            return self._run(value, compile_template) if needs_rendering(value) else value
        if isinstance(value, list | tuple):
            return [member if type(member) is str else self.open(member) for member in value]
        if isinstance(value, Mapping):
            return self._open_mapping(value)
        if isinstance(value, Encrypted):
            try:
                return Decrypted(value.text)
            except KplayError as error:
                return UndefinedValue.caused_by(error)
        return value

    def reads_outside(self, what: str) -> None:
        """Call before reading what an earlier task could change, or before changing anything."""
        if self._pending is not None:
            raise NotYetKnown(what)

    def read_bytes(self, path: Path) -> bytes:
        read = partial(self.backend.read_bytes, path)
        return read() if path.is_file() else in_thread(read)  # A named pipe waits for its writer.

    def included(self, name: str, options: Options) -> Template:
        return included_file(self, name, options)

    @property
    def search_path(self) -> list[str]:
        folders: list[str] = self.get("ansible_search_path") or [self.get("playbook_dir", ".")]
        return folders

    def _raw(self, name: str) -> Any:
        if self._pending is not None and (name in self._pending or name in OPAQUE_NAMES):
            raise NotYetKnown(name)
        return self.variables.get(name, missing)

    def _open_mapping(self, value: Mapping[Any, Any]) -> Mapping[Any, Any]:
        if isinstance(value, LazyDict | LazyMapping):
            return value
        if isinstance(value, dict):
            return LazyDict(value, self.open)
        if isinstance(value, View):
            return LazyMapping(value.scope.variables, value.scope.open)
        return LazyMapping(value, self.open)

    def _seconds_allowed(self) -> float:
        try:
            return float(self.within(0).render(self._timeout) or 0)
        except (KplayError, NotYetKnown, TypeError, ValueError):  # The task reports a bad `timeout`.
            return 0

    def _run(self, source: str, compile_: Callable[[str], Compiled]) -> Any:
        try:
            value = scheduled(self._seconds_allowed, self._output, source, compile_)
        except Exception as error:
            value = marker_for(error)
        return self._placed(value, source) if isinstance(value, UndefinedValue) else value

    def _output(self, source: str, compile_: Callable[[str], Compiled]) -> Any:
        compiled = compile_(source)
        require_extensions(compiled.extensions, self.backend.config)
        template = compiled.template
        token = STACK.set(pushed(self, source))
        try:
            context = ScopedContext(template.environment, {SEEN: {}}, None, template.blocks)
            value = concat(template.root_render_func(context))
        finally:
            STACK.reset(token)
        return with_final_newlines(value, compiled.final_newlines)

    def _placed(self, marker: UndefinedValue, source: object) -> UndefinedValue:
        """The innermost template that met a fault is the one to show."""
        if marker.position is None:
            marker.position, marker.known = position_of(source), self.variables
        return marker

    def _finish(self, source: object, finish: Callable[[Any], Any], value: Any) -> Any:
        try:
            return scheduled(self._seconds_allowed, finish, value)
        except (UndefinedUsed, KplayError, RecursionError) as error:
            raise self._placed(marker_for(error), source).error() from None


class View(Mapping[str, Any]):
    """A scope's variables, each rendered when it is read."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope

    def __getitem__(self, name: str) -> Any:
        value = self.scope.get(name, missing)
        if value is missing:
            raise KeyError(name)
        return value

    def __contains__(self, name: object) -> bool:
        return name in self.scope.variables

    def __iter__(self) -> Iterator[str]:
        return iter(self.scope.variables)

    def __len__(self) -> int:
        return len(self.scope.variables)


def _untrusted(position: Position | None) -> TemplateError:
    return TemplateError(
        "Text that was computed, or came from a node, is never run as an expression",
        "Write the expression itself, with no {{ }} around or inside it.",
        position,
    )


def _not_boolean(value: object, position: Position | None) -> TemplateError:
    return TemplateError(
        f"Conditionals must have a boolean result, but this one gave a value of type {type_name(value)!r}",
        "Compare it with something, or add `| bool`, `| length > 0` or `is truthy`.",
        position,
    )
