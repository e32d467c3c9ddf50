"""Template files, and those that they include."""

import os
import time
import traceback
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from types import CodeType
from typing import Any, NamedTuple, cast

import jinja2

from runner.model.errors import TemplateError
from runner.model.source import Authored, Position
from runner.template import jinja_compiler
from runner.template.environment import SEEN, Environment, ScopedContext, concat
from runner.template.extensions import extensions_in, require_extensions
from runner.template.render_stack import STACK, RenderScope, pushed
from runner.template.undefined import UndefinedUsed, UndefinedValue, marker_for
from runner.template.values import settle, to_text

SKIPPED_LINES = "kplay_skipped_lines"


class Code(NamedTuple):
    source: jinja_compiler.Source
    code: CodeType
    extensions: tuple[str, ...]

    def template(self, scope: RenderScope) -> jinja2.Template:
        require_extensions(self.extensions, scope.backend.config)
        return jinja2.Template.from_code(
            self.source.environment, self.code, {SKIPPED_LINES: self.source.skipped_lines}
        )


def included_file(scope: RenderScope, name: str, options: jinja_compiler.Options) -> jinja2.Template:
    """What `include`, `import` or `extends` names."""
    bases = list(scope.search_path)
    if including := scope.get("template_fullpath"):
        bases.append(os.path.dirname(including))
    for path in (Path(base, folder, name) for base in bases for folder in ("templates", "")):
        if path.is_file():
            return _compile(_read(scope, path), str(path), options).template(scope)
    raise jinja2.TemplateNotFound(name, f"{name!r} is in none of {', '.join(map(str, bases))}")


def render_file(scope: RenderScope, path: Path, options: Mapping[str, Any], name: str | None) -> Any:
    """The file's output, which keeps its type if it is a single value. `name` is its path as written."""
    chosen = {option: value for option, value in options.items() if value is not None}
    code = _compile(_read(scope, path), str(path), tuple(sorted(chosen.items())))
    template = code.template(scope)
    scope = scope.with_variables(_describe(scope, path, name))
    token = STACK.set(pushed(scope, str(path)))
    try:
        context = ScopedContext(template.environment, {SEEN: {}}, template.name, template.blocks)
        value = concat(template.root_render_func(context))
    except Exception as error:
        marker = marker_for(error)
        if marker.position is None:
            marker.position, marker.known = _position(error), scope.variables
        raise UndefinedUsed(marker) from None
    finally:
        STACK.reset(token)
    newlines = jinja_compiler.final_newlines(code.source.body)
    return jinja_compiler.with_final_newlines(value, newlines, chosen.get("newline_sequence", "\n"))


def _settled(value: Any) -> Any:
    """Applied to each `{{ }}`, so that a fault is met while its line is still known."""
    return settle(value) if isinstance(value, UndefinedValue | Mapping | list | tuple) else value


def _position(error: Exception) -> Position | None:
    for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
        template = frame.f_globals.get("__jinja_template__")
        if template and SKIPPED_LINES in template.globals:
            line = template.get_corresponding_lineno(line) + template.globals[SKIPPED_LINES]
            return Position(template.filename, line, 1)
    return None


def _read(scope: RenderScope, path: Path) -> str:
    try:
        return to_text(scope.read_bytes(path)).removeprefix("\ufeff")
    except OSError as error:
        raise TemplateError(f"The template {path} cannot be read: {error.strerror}") from error


@cache
def _compile(text: str, path: str, options: jinja_compiler.Options) -> Code:
    try:
        source = jinja_compiler.split_header(text, inline=False, options=options)
    except TemplateError as error:
        error.position = Position(path, 1, 1)
        raise
    source = source._replace(environment=_file_environment(source.environment.options))
    try:
        tree = cast(jinja2.nodes.Template, jinja_compiler.parse(source).set_environment(source.environment))
        return Code(source, source.environment.compile(tree, path, path), extensions_in(tree))
    except jinja2.TemplateSyntaxError as error:
        problem = jinja_compiler.syntax_error("template", error)
        problem.position = Position(path, error.lineno + source.skipped_lines, 1)
        raise problem from error


@cache
def _file_environment(options: jinja_compiler.Options) -> Environment:
    environment = Environment(False, **dict(options))
    environment.finalize = _settled
    return environment


@cache
def _user_name(uid: int) -> str | int:
    import pwd

    try:
        return pwd.getpwuid(uid).pw_name
    except KeyError:
        return uid


def _describe(scope: RenderScope, path: Path, written: str | None) -> dict[str, Any]:
    from datetime import datetime

    status = path.stat()
    described = {
        "template_host": os.uname().nodename,
        "template_path": str(written or path),
        "template_fullpath": os.path.abspath(path),
        "template_uid": _user_name(status.st_uid),
        "template_mtime": datetime.fromtimestamp(status.st_mtime),
        "template_run_date": datetime.now(),
    }
    managed = time.strftime(scope.backend.config.ansible_managed, time.localtime(status.st_mtime))
    defaults = {"ansible_managed": Authored(managed), "template_destpath": None}
    return described | {name: value for name, value in defaults.items() if name not in scope.variables}
