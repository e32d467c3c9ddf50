"""What can be told about templates without rendering them."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

from jinja2 import nodes

from runner.model.errors import KplayError, TemplateError
from runner.model.source import Authored
from runner.template import compiler
from runner.template.catalog import FILTERS, LOOKUPS, TESTS, Catalog, short_name
from runner.template.functions import GLOBALS
from runner.template.scope import OPAQUE_NAMES

OPAQUE_LOOKUPS = frozenset({"vars", "varnames", "template", "merge_variables"})
# Filters that take the name of another filter or test, and which argument that is.
NAMED_IN_ARGUMENT = {
    "map": (FILTERS, 0),
    "select": (TESTS, 0),
    "reject": (TESTS, 0),
    "selectattr": (TESTS, 1),
    "rejectattr": (TESTS, 1),
}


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


def check_syntax(value: Any, conditions: Iterable[object] = ()) -> list[KplayError]:
    """Syntax errors, and a Lacking for each filter, test or lookup that kplay does not have."""
    errors: list[KplayError] = []
    for source, bare in _sources(value, conditions):
        try:
            used = dict.fromkeys(_used(_tree(source, bare)))
        except TemplateError as error:
            error.position = source.position
            errors.append(error)
        else:
            errors += [
                catalog.lacking(name, source.position) for catalog, name in used if name not in catalog
            ]
    return errors


def _sources(value: Any, conditions: Iterable[object]) -> Iterator[tuple[Authored, bool]]:
    for template in _templates(value):
        yield template, False
    for condition in conditions:
        if isinstance(condition, Authored) and condition.strip():
            yield condition, not compiler.is_wrapped(condition)


def _templates(value: Any) -> Iterator[Authored]:
    return filter(compiler.needs_rendering, _authored(value))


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
        return compiler.expression_tree(source) if bare else compiler.template_tree(source)
    except RecursionError:
        raise TemplateError("The template nests too deeply") from None


@cache
def _reads(source: str, bare: bool) -> Reads:
    try:
        tree = _tree(source, bare)
    except TemplateError:
        return Reads(opaque=True)
    names = {node.name for node in tree.find_all(nodes.Name) if node.ctx == "load"}
    lookups = [_literal(call.args, 0) for call in compiler.lookup_calls(tree)]
    opaque = any(name is None or short_name(name) in OPAQUE_LOOKUPS for name in lookups)
    found = Reads(frozenset(names - GLOBALS.keys()), opaque or not names.isdisjoint(OPAQUE_NAMES))
    for literal in tree.find_all(nodes.Const):
        if compiler.is_embedded(literal):
            inner = _reads(literal.value, False)
            found |= inner if inner.names else Reads()
    return found


def _used(tree: nodes.Template) -> Iterator[tuple[Catalog, str]]:
    for test in tree.find_all(nodes.Test):
        yield TESTS, test.name
    for node in tree.find_all(nodes.Filter):
        yield FILTERS, node.name
        catalog, index = NAMED_IN_ARGUMENT.get(short_name(node.name), (None, 0))
        if catalog and (name := _literal(node.args, index)):
            yield catalog, name
    for call in compiler.lookup_calls(tree):
        if name := _literal(call.args, 0):
            yield LOOKUPS, name


def _literal(arguments: list[nodes.Expr], index: int) -> str | None:
    node = arguments[index] if index < len(arguments) else None
    return node.value if isinstance(node, nodes.Const) and isinstance(node.value, str) else None
