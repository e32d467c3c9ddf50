"""Calls a filter, test or lookup of the project whose template is being rendered."""

import re
from collections.abc import Callable, Iterator, Mapping, Set
from functools import lru_cache
from inspect import Parameter, signature
from typing import Any

from jinja2 import pass_context
from jinja2.runtime import Context

from runner.agent.convert import to_bool
from runner.ansible.plugins import AnsiblePlugin
from runner.model.errors import KplayError, TemplateError, near_miss
from runner.template.ansible_calls import AnsibleCall
from runner.template.plugins import Function, Plugins, PluginTable, short_name
from runner.template.render_stack import RenderScope, current_scope
from runner.template.undefined import OMIT, UndefinedUsed, first_undefined, is_undefined
from runner.template.values import is_list, listed, settle

# These are handed an undefined argument; every other filter or test just passes it on.
SEE_UNDEFINED = frozenset({"d", "default", "defined", "undefined", "mandatory", "ternary", "type_debug"})
# These look into their arguments themselves, and need not all of them defined.
LAZY_LOOKUPS = frozenset({"env", "template", "vars"})
_REFUSED_ARGUMENT = re.compile(r"got an unexpected keyword argument|positional arguments? but")


class JinjaTable(dict[str, Function]):
    """The filters or the tests, as Jinja reads them.

    All projects share the compiled templates. So each name compiles to the same call, which finds the
    project's function, or that there is none, only when it runs.
    """

    def __init__(self, table_of: Callable[[Plugins], PluginTable]) -> None:
        self._table_of = table_of

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and name in self._table_of(current_scope().plugins)

    def get(self, name: str, default: Any = None) -> Function:
        return self[name]

    def __missing__(self, name: str) -> Function:
        sees_undefined = short_name(name) in SEE_UNDEFINED

        @pass_context
        def call(context: Context, /, *args: Any, **kwargs: Any) -> Any:
            table = self._table_of(current_scope().plugins)
            function = table.find(name)
            passes_undefined = not (sees_undefined if callable(function) else function.sees_undefined)
            if passes_undefined and (marker := first_undefined(args, kwargs)) is not None:
                return marker
            try:
                if callable(function):
                    try:
                        result = function(*_passed_first(function, context), *args, **kwargs)
                        # Member by member, so that a product of millions can be suspended.
                        return [each for each in result] if isinstance(result, Iterator) else result  # noqa: C416
                    except (KplayError, UndefinedUsed, RecursionError):
                        raise
                    except Exception as error:
                        function = _in_place_of(table, name, error)
                return AnsibleCall(table.ansible.bridge, function, name).apply(current_scope(), args, kwargs)
            except UndefinedUsed as used:
                return used.marker

        self[name] = call
        return call


def _in_place_of(table: PluginTable, name: str, error: Exception) -> AnsiblePlugin:
    """Ansible's plugin, if kplay's failed for an argument that it does not take. Else raises the failure."""
    refused = isinstance(error, TypeError) and _REFUSED_ARGUMENT.search(str(error))
    if (refused or isinstance(error, NotImplementedError)) and (counterpart := table.counterpart(name)):
        return counterpart
    raise table.failure(name, error) from error


def _passed_first(function: Function, context: Context) -> tuple[Any, ...]:
    """What it asks for with Jinja's `pass_context`, `pass_eval_context` or `pass_environment`."""
    wanted = getattr(function, "jinja_pass_arg", None)
    if wanted is None:
        return ()
    if wanted.name == "context":
        return (context,)
    return (context.environment if wanted.name == "environment" else context.eval_ctx,)


def run_lookup(scope: RenderScope, name: str, terms: list[Any], options: dict[str, Any]) -> list[Any]:
    table = scope.plugins.lookups
    function = _taking(table, name, options.keys())
    if callable(function):
        if short_name(name) not in LAZY_LOOKUPS:
            terms, options = settle(terms), settle(options)
        try:
            found: list[Any] = function(scope, terms, **_with_booleans(function, options))
            return found
        except (KplayError, UndefinedUsed, RecursionError):
            raise
        except Exception as error:
            function = _in_place_of(table, name, error)
    return AnsibleCall(table.ansible.bridge, function, name).look_up(scope, terms, options)


def _taking(table: PluginTable, name: str, options: Set[str]) -> Function | AnsiblePlugin:
    function = table.find(name)
    if not callable(function) or not (refused := options - _options(function).keys()):
        return function
    if (counterpart := table.counterpart(name)) and refused <= set(counterpart.options):
        return counterpart
    option = min(refused)
    hint = near_miss(option, _options(function))
    raise TemplateError(f"The lookup {short_name(name)!r} has no option {option!r} in kplay{hint}")


def run_loop(scope: RenderScope, name: str, options: dict[str, Any], terms: Any) -> Any:
    terms = [] if terms is OMIT else listed(terms)
    if not callable(scope.plugins.lookups.find(name)):
        options = {}  # They are for kplay's `first_found`.
    elif short_name(name) == "first_found":
        terms, options = _without_undefined(terms), {"subdir": "files", **options}
    return settle(run_lookup(scope, name, terms, options))


def _without_undefined(value: Any) -> Any:
    """`with_first_found` passes over a name that cannot be rendered."""
    if isinstance(value, Mapping):
        return {key: _without_undefined(member) for key, member in value.items() if not is_undefined(member)}
    if is_list(value):
        return [_without_undefined(member) for member in value if not is_undefined(member)]
    return value


@lru_cache
def _options(lookup: Function) -> Mapping[str, Any]:
    """The default of each."""
    parameters = signature(lookup).parameters.values()
    return {each.name: each.default for each in parameters if each.kind is Parameter.KEYWORD_ONLY}


def _with_booleans(lookup: Function, options: Mapping[str, Any]) -> dict[str, Any]:
    """A switch may come as text, as every value of `-e name=value` does."""
    converted = dict(options)
    for name, value in options.items():
        if isinstance(value, str) and value and isinstance(_options(lookup)[name], bool):
            try:
                converted[name] = to_bool(value)
            except ValueError as error:
                raise ValueError(f"`{name}` {error}") from None
    return converted
