"""Jinja, set up as Ansible has it: sandboxed, native, and with undefined values that chain."""

from collections.abc import Iterable, Iterator, MappingView, MutableMapping
from functools import cached_property
from typing import Any

from jinja2 import BaseLoader, Template, nodes
from jinja2.compiler import Frame
from jinja2.lexer import TOKEN_STRING, TOKEN_VARIABLE_BEGIN, TOKEN_VARIABLE_END, Lexer
from jinja2.nativetypes import NativeCodeGenerator
from jinja2.runtime import Context, Macro
from jinja2.sandbox import SandboxedEnvironment
from jinja2.utils import missing

from runner.model.source import Authored
from runner.template.extensions import EXTENSIONS
from runner.template.functions import GLOBALS, TAKE_UNDEFINED
from runner.template.plugin_calls import JinjaTable
from runner.template.render_stack import current_scope
from runner.template.undefined import UndefinedUsed, UndefinedValue, first_undefined
from runner.template.values import printed

# A context that holds this key can read variables. A macro file imported without context does not.
SEEN = "variables read so far"


class ScopedContext(Context):
    def resolve_or_missing(self, key: str) -> Any:
        if key in self.vars:
            return self.vars[key]
        if key in self.parent:
            return self.parent[key]
        seen = self.parent.get(SEEN)
        if seen is None:
            return GLOBALS.get(key, missing)
        # Read once, so that a template sees its own changes to a list or dict.
        if key not in seen:
            seen[key] = current_scope().variable(key, GLOBALS.get(key, missing))
        return seen[key]


class Generator(NativeCodeGenerator):
    def _output_child_to_const(self, node: nodes.Expr, frame: Frame, finalize: Any) -> Any:
        # Folding `{{ 1 }}` into the text around it would lose its type.
        if isinstance(node, nodes.TemplateData):
            return node.data
        raise nodes.Impossible


class LiteralBackslashes(Lexer):
    """Inside `{{ }}` in YAML, a backslash is itself: YAML has already had its turn at escapes."""

    def tokeniter(self, *args: Any, **kwargs: Any) -> Iterator[tuple[int, str, str]]:
        inside = False
        for line, token, text in super().tokeniter(*args, **kwargs):
            if token in (TOKEN_VARIABLE_BEGIN, TOKEN_VARIABLE_END):
                inside = token == TOKEN_VARIABLE_BEGIN
            yield line, token, text.replace("\\", "\\\\") if inside and token == TOKEN_STRING else text


def concat(output: Iterable[Any]) -> Any:
    """One piece of output keeps its type, several are text, and none is None. None is no output."""
    pieces = [piece for piece in output if piece is not None]
    if len(pieces) > 1:
        return "".join(map(printed, pieces))
    return pieces[0] if pieces else None


class _ViewList(list[Any]):
    """What `keys()`, `values()` and `items()` give: a list, as in Ansible, on which `-` works too."""

    def __sub__(self, other: Iterable[Any]) -> set[Any]:
        return set(self).difference(other)

    def __rsub__(self, other: Iterable[Any]) -> set[Any]:
        return set(other).difference(self)


class ScopedLoader(BaseLoader):
    """Templates are compiled once for all tasks, and each task has a search path of its own."""

    def load(self, environment: Any, name: str, globals: MutableMapping[str, Any] | None = None) -> Template:
        scope = current_scope()
        if environment.inline:
            scope.reads_outside(name)
        return scope.included(name, environment.options)


class Environment(SandboxedEnvironment):
    code_generator_class = Generator
    context_class = ScopedContext
    concat = staticmethod(concat)

    def __init__(self, inline: bool, **options: Any) -> None:
        super().__init__(
            undefined=UndefinedValue,
            loader=ScopedLoader(),
            optimized=False,
            cache_size=0,
            extensions=list(EXTENSIONS),
            **{"trim_blocks": True, **options},
        )
        self.inline = inline
        self.options = tuple(options.items())
        self.filters = JinjaTable(lambda plugins: plugins.filters)
        self.tests = JinjaTable(lambda plugins: plugins.tests)  # type: ignore[assignment]
        self.globals = {}

    @cached_property
    def lexer(self) -> Lexer:
        return LiteralBackslashes(self) if self.inline else Lexer(self)

    def getattr(self, obj: Any, attribute: str) -> Any:
        if isinstance(obj, UndefinedValue):
            return obj
        if isinstance(obj, dict) and attribute in obj and not hasattr(dict, attribute):
            return obj[attribute]
        return super().getattr(str(obj) if isinstance(obj, Authored) else obj, attribute)

    def getitem(self, obj: Any, argument: Any) -> Any:
        if isinstance(obj, UndefinedValue):
            return obj
        if isinstance(argument, UndefinedValue):
            raise UndefinedUsed(argument)
        return super().getitem(str(obj) if isinstance(obj, Authored) else obj, argument)

    def call(self, context: Context, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        if isinstance(function, UndefinedValue):
            return function
        takes_undefined = isinstance(function, Macro) or function in TAKE_UNDEFINED
        if not takes_undefined and (marker := first_undefined(args, kwargs)) is not None:
            return marker
        try:
            result = super().call(context, function, *args, **kwargs)
        except UndefinedUsed as used:
            return used.marker
        return _ViewList(result) if isinstance(result, MappingView) else result  # type: ignore[call-overload]
