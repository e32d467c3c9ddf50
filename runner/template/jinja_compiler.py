"""Turns source text into Jinja code, once for each text."""

import ast
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

from jinja2 import Template, TemplateSyntaxError, nodes
from jinja2.parser import Parser
from jinja2.visitor import NodeTransformer

from runner.model.errors import TemplateError, near_miss
from runner.model.source import Authored, is_template
from runner.template.environment import Environment
from runner.template.extensions import extensions_in

HEADER = "#jinja2:"
LOOKUP_FUNCTIONS = frozenset({"lookup", "query", "q"})
SWITCHES = frozenset({"trim_blocks", "lstrip_blocks", "keep_trailing_newline"})
OPTIONS = (
    SWITCHES
    | {"newline_sequence", "line_statement_prefix", "line_comment_prefix"}
    | {f"{kind}_{side}_string" for kind in ("block", "variable", "comment") for side in ("start", "end")}
)
Options = tuple[tuple[str, Any], ...]


class Compiled(NamedTuple):
    template: Template
    final_newlines: int = 0
    extensions: tuple[str, ...] = ()


class Source(NamedTuple):
    """Text with its `#jinja2:` header taken off and put into effect."""

    environment: Environment
    body: str
    skipped_lines: int


def needs_rendering(value: object) -> bool:
    return is_template(value) or (isinstance(value, Authored) and value.startswith(HEADER))


@cache
def environment(inline: bool, options: Options = ()) -> Environment:
    for name, value in options:
        if name in SWITCHES and not isinstance(value, bool):
            raise TemplateError(f"The Jinja option {name} is True or False, with no quotes, not {value!r}")
        if name not in OPTIONS:
            raise TemplateError(f"{name!r} is not a Jinja option{near_miss(name, OPTIONS)}")
    try:
        return Environment(inline, **dict(options))
    except AssertionError as error:
        raise TemplateError(f"The Jinja options are not valid: {error}") from error


def split_header(text: str, inline: bool, options: Options = ()) -> Source:
    if not text.startswith(HEADER):
        return Source(environment(inline, options), text, 0)
    header, _, body = text.removeprefix(HEADER).partition("\n")
    chosen = dict(options)
    for pair in header.split(","):
        name, _, value = pair.partition(":")
        try:
            chosen[name.strip()] = ast.literal_eval(value.strip())
        except (ValueError, SyntaxError) as error:
            raise TemplateError(
                f"The {HEADER} header cannot be read at {pair.strip()!r}",
                f"Write it as `{HEADER} trim_blocks: False, variable_start_string: '[%'`.",
            ) from error
    return Source(environment(inline, tuple(chosen.items())), body, 1)


def final_newlines(text: str) -> int:
    return text.count("\n", len(text.rstrip("\r\n")))


def with_final_newlines(value: Any, wanted: int, newline: str = "\n") -> Any:
    """Jinja and `trim_blocks` eat the source's last newlines; Ansible puts them back, on text alone."""
    lost = wanted - final_newlines(value) if wanted and isinstance(value, str) else 0
    return value + newline * lost if lost > 0 else value


def lookup_calls(tree: nodes.Node) -> Iterator[nodes.Call]:
    for call in tree.find_all(nodes.Call):
        if isinstance(call.node, nodes.Name) and call.node.name in LOOKUP_FUNCTIONS:
            yield call


def is_embedded(node: nodes.Node) -> bool:
    return isinstance(node, nodes.Const) and isinstance(node.value, str) and is_template(Authored(node.value))


def embedded(node: nodes.Expr) -> nodes.Expr:
    """A literal such as the '{{ dir }}/key' in `lookup('file', '{{ dir }}/key')`, rendered in its turn."""
    if isinstance(node, nodes.List | nodes.Tuple):
        node.items = [embedded(item) for item in node.items]
    elif isinstance(node, nodes.Dict):
        for pair in node.items:
            pair.value = embedded(pair.value)
    if not is_embedded(node):
        return node
    function = nodes.ImportedName("runner.template.functions.render_literal")
    return nodes.Call(function, [node], [], None, None).set_lineno(node.lineno)  # type: ignore[return-value]


class EmbedEverywhere(NodeTransformer):
    """For bare expressions, where older roles write `when: name == '{{ prefix }}-1'`."""

    def visit_Const(self, node: nodes.Const) -> nodes.Expr:
        return embedded(node)


def parse(source: Source) -> nodes.Template:
    tree = source.environment.parse(source.body)
    for call in list(lookup_calls(tree)):
        call.args = [embedded(argument) for argument in call.args]
    return tree


@cache
def template_tree(text: str) -> nodes.Template:
    try:
        return parse(split_header(text, inline=True))
    except TemplateSyntaxError as error:
        raise syntax_error("template", error) from error


@cache
def expression_tree(text: str) -> nodes.Template:
    try:
        parser = Parser(environment(False), text, state="variable")
        expression = parser.parse_expression()
        if not parser.stream.eos:
            parser.fail(f"unexpected {parser.stream.current.value!r} after the expression")
    except TemplateSyntaxError as error:
        problem = syntax_error("expression", error)
        if "{{" in text:
            problem.remedy = "An expression needs no {{ }}: write the variable's bare name."
            # Ansible took these before 2.19, and many projects still have one in a task that seldom runs.
            problem.fails_strict_check = False
        raise problem from error
    return nodes.Template([nodes.Output([EmbedEverywhere().visit(expression)], lineno=1)], lineno=1)


@cache
def compile_template(text: str) -> Compiled:
    source = split_header(text, inline=True)
    return _compile(source.environment, template_tree(text), final_newlines(source.body))


@cache
def compile_expression(text: str) -> Compiled:
    return _compile(environment(False), expression_tree(text), 0)


def _compile(environment: Environment, tree: nodes.Template, newlines: int) -> Compiled:
    try:
        template = environment.from_string(tree.set_environment(environment))  # type: ignore[arg-type]
        return Compiled(template, newlines, extensions_in(tree))
    except TemplateSyntaxError as error:
        raise syntax_error("template", error) from error


def syntax_error(kind: str, error: TemplateSyntaxError) -> TemplateError:
    return TemplateError(f"Syntax error in {kind}: {error.message}")


def is_wrapped(text: str) -> bool:
    """Whether an expression was written as a template, as in `when: "{{ ready }}"`."""
    text = text.strip()
    return text.startswith(("{{", "{%")) and text.endswith(("}}", "%}"))
