"""A host's variables, each fetched from kplay when a plugin reads it. kplay has rendered them."""

from collections.abc import Iterator, Mapping, MutableMapping
from typing import Any, Self

from ansible._internal._templating import _jinja_bits

from . import kplay, trust


class _OnDemand(MutableMapping[str, Any]):
    """`path` leads to a mapping that is too large to send whole."""

    def __init__(self, *path: str) -> None:
        self._path = path
        self._known: dict[str, Any] = {}
        self._absent: set[str] = set()

    def __getitem__(self, name: str) -> Any:
        if name not in self._known and name not in self._absent:
            match kplay.ask("variable", *self._path, name):
                case ["value", value]:
                    trust.note_data(value)
                    self._known[name] = value
                case ["mapping"]:
                    self._known[name] = Variables(*self._path, name)
                case _:
                    self._absent.add(name)
        return self._known[name]

    def __setitem__(self, name: str, value: Any) -> None:
        self._absent.discard(name)
        self._known[name] = value

    def __delitem__(self, name: str) -> None:
        self._known.pop(name, None)
        self._absent.add(name)

    def __iter__(self) -> Iterator[str]:
        names = dict.fromkeys([*kplay.ask("variable_names", *self._path), *self._known])
        return (name for name in names if name not in self._absent)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __bool__(self) -> bool:
        return not self._path or len(self) > 0

    def __repr__(self) -> str:
        return repr(dict(self))

    def __or__(self, other: Any) -> Self:
        merged = self.copy()
        merged.update(other)
        return merged

    def __ror__(self, other: Any) -> dict[str, Any]:
        return {**other, **self}

    def __ior__(self, other: Any) -> Self:
        self.update(other)
        return self

    def copy(self, _memo: object = None) -> Self:
        other = type(self)(*self._path)
        other._known, other._absent = dict(self._known), set(self._absent)
        return other

    __copy__ = __deepcopy__ = copy


class Variables(_OnDemand, dict[str, Any]):  # type: ignore[misc]
    """Also a dict, since plugins check for one."""


def install() -> None:
    """Lets Ansible's templar take `Variables`. By itself it takes only a plain dict, filled beforehand."""
    layers_of = _jinja_bits._flatten_and_lazify_vars

    class Layer(Mapping[str, Any]):
        def __init__(self, variables: Variables) -> None:
            self._variables = variables

        def __getitem__(self, name: str) -> Any:
            (alone,) = layers_of({name: self._variables[name]})
            return alone[name]

        def __contains__(self, name: object) -> bool:
            return name in self._variables

        def __iter__(self) -> Iterator[str]:
            return iter(self._variables)

        def __len__(self) -> int:
            return len(self._variables)

    def layers(mapping: Any) -> Any:
        if isinstance(mapping, Variables):
            return [Layer(mapping)]
        return [mapping] if isinstance(mapping, Layer) else layers_of(mapping)

    _jinja_bits._flatten_and_lazify_vars = layers
