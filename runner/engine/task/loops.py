"""Turns a task's loop into items."""

from dataclasses import dataclass
from typing import Any

from runner.agent.traits import Traits
from runner.model.errors import KplayError
from runner.model.source import Authored, position_of
from runner.model.tasks import Loop, Variables
from runner.playbook.keywords import as_tuple, check_variable_name, typed
from runner.template import OMIT, Scope


@dataclass(frozen=True, slots=True)
class Item:
    value: Any
    variables: Variables  # What the task sees, and what its entry in `results` repeats.


def loop_items(loop: Loop, traits: Traits, scope: Scope) -> list[Item]:
    values = _values(loop, traits, scope)
    if not isinstance(values, list):
        raise KplayError(
            f"`loop` needs a list, but got {'nothing' if values in (None, OMIT) else type(values).__name__}",
            "Add `| list` or `| dict2items`; with a lookup, use `query` in its place.",
            position_of(loop.terms),
        )
    name, index_name = scope.render(loop.loop_var), scope.render(loop.index_var)
    check_variable_name(name, loop.loop_var)
    extended = typed("extended", scope.render(loop.extended) or False, bool)
    with_all = typed("extended_allitems", scope.render(loop.extended_allitems), bool)
    items = []
    for index, value in enumerate(values):
        variables = {name: value, "ansible_loop_var": name}
        if index_name:
            variables |= {index_name: index, "ansible_index_var": index_name}
        if extended:
            variables["ansible_loop"] = _progress(values, index) | ({"allitems": values} if with_all else {})
        items.append(Item(value, variables))
    return items


def label_of(loop: Loop, item: Item, scope: Scope) -> str:
    try:
        return str(item.value if loop.label is None else scope.render(loop.label))
    except KplayError:
        # A label often exists to keep a secret in the item off the screen.
        return str(loop.label)


def _values(loop: Loop, traits: Traits, scope: Scope) -> Any:
    if loop.lookup is None:
        values = scope.render(loop.terms)
    elif loop.lookup.endswith("first_found") and traits.search_folder:
        values = scope.lookup(loop.lookup, loop.terms, subdir=traits.search_folder)
    else:
        values = scope.lookup(loop.lookup, loop.terms)
    if not traits.items_are_conditions or not isinstance(values, list):
        return values
    # `that: "{{ item }}"` runs the item as an expression, which only the author's own text may be.
    written = as_tuple(scope.open(loop.terms))
    own: dict[str, str] = {text: text for text in written if isinstance(text, Authored)}
    return [own.get(value, value) if isinstance(value, str) else value for value in values]


def _progress(values: list[Any], index: int) -> dict[str, Any]:
    length = len(values)
    progress = {"index": index + 1, "index0": index, "first": index == 0, "last": index + 1 == length}
    progress |= {"length": length, "revindex": length - index, "revindex0": length - index - 1}
    if index + 1 < length:
        progress["nextitem"] = values[index + 1]
    if index:
        progress["previtem"] = values[index - 1]
    return progress
