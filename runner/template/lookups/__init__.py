"""Every lookup, by name. One takes the scope, its terms and its options, and gives a list."""

from collections.abc import Callable
from functools import cache
from inspect import Parameter, signature
from typing import Any

from runner.model.errors import KplayError, TemplateError, near_miss
from runner.template import catalog
from runner.template.lookups import external, files, loops, passwords, tables, variables
from runner.template.scope import Scope
from runner.template.undefined import OMIT, UndefinedUsed
from runner.template.values import listed, settle

LOOKUPS: dict[str, Callable[..., list[Any]]] = {}
for module in (files, loops, external, passwords, tables, variables):
    LOOKUPS.update(module.LOOKUPS)

# These look into their arguments themselves, and need not all of them defined.
LAZY = frozenset({"env", "template", "vars"})


def run_lookup(scope: Scope, name: str, terms: list[Any], options: dict[str, Any]) -> list[Any]:
    if name not in catalog.LOOKUPS:
        raise catalog.LOOKUPS.lacking(name)
    name = catalog.short_name(name)
    known = _options(name)
    for option in options.keys() - known:
        raise TemplateError(
            f"The lookup {name!r} has no option {option!r} in kplay{near_miss(option, known)}"
        )
    if name not in LAZY:
        terms, options = settle(terms), settle(options)
    try:
        return LOOKUPS[name](scope, terms, **options)
    except (KplayError, UndefinedUsed, RecursionError):
        raise
    except Exception as error:
        raise catalog.LOOKUPS.failure(name, error) from error


def run_loop(scope: Scope, name: str, options: dict[str, Any], terms: Any) -> Any:
    terms = [] if terms is OMIT else listed(terms)
    if catalog.short_name(name) == "first_found":
        terms, options = files.without_undefined(terms), {"subdir": "files", **options}
    return settle(run_lookup(scope, name, terms, options))


@cache
def _options(name: str) -> frozenset[str]:
    parameters = signature(LOOKUPS[name]).parameters.values()
    return frozenset(parameter.name for parameter in parameters if parameter.kind is Parameter.KEYWORD_ONLY)
