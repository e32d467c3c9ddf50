"""The filters, tests and lookups by name. Their modules load when a template first needs one."""

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property, wraps
from importlib import import_module
from typing import Any

from runner.model.errors import KplayError, TemplateError, near_miss
from runner.model.source import Position
from runner.template.undefined import Missing, UndefinedUsed, complaint

Function = Callable[..., Any]

COLLECTIONS = frozenset(
    {
        "ansible.builtin",
        "ansible.legacy",
        "ansible.netcommon",
        "ansible.utils",
        "community.general",
        "kubernetes.core",
    }
)
# These are handed an undefined argument; every other filter or test just passes it on.
SEE_UNDEFINED = frozenset({"d", "default", "defined", "undefined", "mandatory", "ternary", "type_debug"})


class UnknownPlugin(TemplateError):
    """A filter, test or lookup that kplay does not have."""


def short_name(name: str) -> str:
    collection, _, short = name.rpartition(".")
    return short if collection in COLLECTIONS else name


class Catalog:
    def __init__(self, kind: str, module: str, table: str) -> None:
        self.kind = kind
        self._module = module
        self._table = table

    @cached_property
    def functions(self) -> Mapping[str, Function]:
        return getattr(import_module(self._module), self._table)  # type: ignore[no-any-return]

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and short_name(name) in self.functions

    def lacking(self, name: str, position: Position | None = None) -> UnknownPlugin:
        suggestion = near_miss(short_name(name), self.functions)
        return UnknownPlugin(f"kplay has no {self.kind} named {name!r}{suggestion}", position=position)

    def failure(self, name: str, error: Exception) -> TemplateError:
        return TemplateError(f"The {self.kind} {name!r} failed: {complaint(error)}")


FILTERS = Catalog("filter", "runner.template.filters", "FILTERS")
TESTS = Catalog("test", "runner.template.jinja_tests", "TESTS")
LOOKUPS = Catalog("lookup", "runner.template.lookups", "LOOKUPS")


def has_lookup(name: str) -> bool:
    return name in LOOKUPS


class JinjaTable(dict[str, Function]):
    """A catalog as Jinja reads it. An unknown name fails when it is called, not when it is compiled."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog

    def __contains__(self, name: object) -> bool:
        return name in self._catalog

    def get(self, name: str, default: Any = None) -> Function:
        return self[name]

    def __missing__(self, name: str) -> Function:
        def refuse(*args: Any, **kwargs: Any) -> None:
            raise self._catalog.lacking(name)

        self[name] = self._guarded(short_name(name)) if name in self else refuse
        return self[name]

    def _guarded(self, name: str) -> Function:
        function = self._catalog.functions[name]
        passes_undefined = name not in SEE_UNDEFINED

        @wraps(function)
        def guarded(*args: Any, **kwargs: Any) -> Any:
            if passes_undefined and (marker := first_missing(args, kwargs)) is not None:
                return marker
            try:
                result = function(*args, **kwargs)
                # Member by member, so that a product of millions can be suspended.
                return [each for each in result] if isinstance(result, Iterator) else result  # noqa: C416
            except UndefinedUsed as tripped:
                return tripped.marker
            except (KplayError, RecursionError):
                raise
            except Exception as error:
                raise self._catalog.failure(name, error) from error

        return guarded


def first_missing(args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> Missing | None:
    for value in (*args, *kwargs.values()) if kwargs else args:
        if isinstance(value, Missing):
            return value
    return None
