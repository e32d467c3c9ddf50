"""What can be told about templates without rendering them."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

from jinja2 import nodes

from runner.model.errors import KplayError, TemplateError
from runner.model.source import Authored
from runner.template import jinja_compiler
from runner.template.functions import GLOBALS
from runner.template.plugins import Plugins, PluginTable, short_name
from runner.template.scope import OPAQUE_NAMES

OPAQUE_LOOKUPS = frozenset({"vars", "varnames", "template", "merge_variables"})
FILE_TAGS = (nodes.Extends, nodes.FromImport, nodes.Import, nodes.Include)
# Filters that take the name of a test, and which argument that is.
TEST_ARGUMENT = {"select": 0, "reject": 0, "selectattr": 1, "rejectattr": 1}


@dataclass(frozen=True, slots=True)
class Reads:
    names: frozenset[str] = frozenset()
    opaque: bool = False  # It may read any variable at all.

    def __or__(self, other: "Reads") -> "Reads":
        return Reads(self.names | other.names, self.opaque or other.opaque)


def reads(value: Any, conditions: Iterable[object] = ()) -> Reads:
    """The variables that the templates in `value` and the bare `conditions` mention."""
    found = Reads()
    for source, bare in _sources(value, conditions):
        found |= _reads(source, bare)
    return found


def authored_texts(value: Any, variables: Mapping[str, Any]) -> Iterator[Authored]:
    """What the author wrote in `value`, and in the variables that it reads, however indirectly."""
    waiting, seen = [value], set[str]()
    for each in waiting:
        yield from _authored(each)
        names = reads(each).names - seen
        seen |= names
        waiting += (variables[name] for name in names if name in variables)


def check_syntax(plugins: Plugins, value: Any, conditions: Iterable[object] = ()) -> list[KplayError]:
    """Syntax errors, and an UnknownPlugin for each filter, test or lookup that is not among `plugins`."""
    errors: list[KplayError] = []
    for source, bare in _sources(value, conditions):
        try:
            used = dict.fromkeys(_used(_tree(source, bare), plugins))
        except TemplateError as error:
            error.position = source.position
            errors.append(error)
        else:
            errors += [table.unknown(name, source.position) for table, name in used if name not in table]
    return errors


def _sources(value: Any, conditions: Iterable[object]) -> Iterator[tuple[Authored, bool]]:
    for template in _templates(value):
        yield template, False
    for condition in conditions:
        if isinstance(condition, Authored) and condition.strip():
            yield condition, not jinja_compiler.is_wrapped(condition)


def _templates(value: Any) -> Iterator[Authored]:
    return filter(jinja_compiler.needs_rendering, _authored(value))


def _authored(value: Any) -> Iterator[Authored]:
    if isinstance(value, Authored):
        yield value
    elif isinstance(value, dict):
        for key, member in value.items():
            yield from _authored(key)  # `set_fact` renders its keys.
            yield from _authored(member)
    elif isinstance(value, list | tuple):
        for member in value:
            yield from _authored(member)


def _tree(source: str, bare: bool) -> nodes.Template:
    try:
        return jinja_compiler.expression_tree(source) if bare else jinja_compiler.template_tree(source)
    except RecursionError:
        raise TemplateError("The template nests too deeply") from None


@cache
def _reads(source: str, bare: bool) -> Reads:
    try:
        tree = _tree(source, bare)
    except TemplateError:
        return Reads(opaque=True)
    names = {node.name for node in tree.find_all(nodes.Name) if node.ctx == "load"}
    lookups = [_literal(call.args, 0) for call in jinja_compiler.lookup_calls(tree)]
    opaque = any(name is None or short_name(name) in OPAQUE_LOOKUPS for name in lookups)
    opaque = opaque or any(tree.find_all(FILE_TAGS))
    found = Reads(frozenset(names - GLOBALS.keys()), opaque or not names.isdisjoint(OPAQUE_NAMES))
    for literal in tree.find_all(nodes.Const):
        if jinja_compiler.is_embedded(literal):
            inner = _reads(literal.value, False)
            found |= inner if inner.names else Reads()
    return found


def _used(tree: nodes.Template, plugins: Plugins) -> Iterator[tuple[PluginTable, str]]:
    for test in tree.find_all(nodes.Test):
        yield plugins.tests, test.name
    for node in tree.find_all(nodes.Filter):
        yield plugins.filters, node.name
        short = short_name(node.name)
        if short == "map" and (name := _literal(node.args, 0)):
            yield plugins.filters, name
        elif short in TEST_ARGUMENT and (name := _literal(node.args, TEST_ARGUMENT[short])):
            yield plugins.tests, name
    for call in jinja_compiler.lookup_calls(tree):
        if name := _literal(call.args, 0):
            yield plugins.lookups, name


def _literal(arguments: list[nodes.Expr], index: int) -> str | None:
    node = arguments[index] if index < len(arguments) else None
    return node.value if isinstance(node, nodes.Const) and isinstance(node.value, str) else None
