"""A module's declaration: the one source of its validation, its help and its reference page.

A module is a file with a docstring, a `Params` class, `run(params, context) -> Result`, a mapping
`RETURNS` of result keys to help, and an `EXAMPLE` task.
"""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, ClassVar, Self, get_type_hints

from runner.agent.convert import HostPath, convert, is_choice
from runner.agent.result import Failure
from runner.agent.spelling import near_miss

__all__ = [
    "REQUIRED",
    "HostPath",
    "Parameter",
    "Parameters",
    "exclusive",
    "one_of",
    "param",
    "required_if",
    "together",
]

REQUIRED: Any = object()

Rule = Callable[["Parameters"], str | None]


class Parameter:
    kind: Any
    attribute: str

    def __init__(self, help: str, default: Any, aliases: tuple[str, ...]) -> None:
        self.help = help
        self.default = default
        self.aliases = aliases


def param(help: str, default: Any = REQUIRED, *, aliases: tuple[str, ...] = ()) -> Any:
    """Declare a parameter. Its type is the annotation; a name that Python reserves ends in `_`."""
    return Parameter(help, default, aliases)


class Parameters:
    free_form: ClassVar[str | None] = None  # The parameter that takes a bare string.
    open_ended: ClassVar[bool] = False  # Undeclared names go to `extra` and are not refused.
    refused: ClassVar[Mapping[str, str]] = {}  # Ansible's parameters that kplay lacks, and why.
    rules: ClassVar[tuple[Rule, ...]] = ()

    given: dict[str, Any]  # What the task set, converted, under canonical names.
    extra: dict[str, Any]

    @classmethod
    @cache
    def declared(cls) -> dict[str, Parameter]:
        found = {}
        for attribute, kind in get_type_hints(cls, include_extras=True).items():
            if isinstance(parameter := getattr(cls, attribute, None), Parameter):
                parameter.kind, parameter.attribute = kind, attribute
                found[attribute.removesuffix("_")] = parameter
        return found

    @classmethod
    @cache
    def spellings(cls) -> dict[str, str]:
        """Each accepted name, and the parameter that it stands for."""
        return {word: name for name, each in cls.declared().items() for word in (name, *each.aliases)}

    @classmethod
    @cache
    def _choices(cls) -> dict[str, Any]:
        kinds = {word: cls.declared()[name].kind for word, name in cls.spellings().items()}
        return {word: kind for word, kind in kinds.items() if is_choice(kind)}

    @classmethod
    def objection(cls, word: str) -> str | None:
        """Why a task may not use this parameter name, if it may not."""
        if word in cls.refused:
            return f"the parameter `{word}` is not supported: {cls.refused[word]}"
        if word in cls.spellings() or cls.open_ended:
            return None
        return f"no parameter `{word}`{near_miss(word, cls.spellings())}"

    @classmethod
    def serves(cls, word: str, value: Any) -> bool:
        """False for a value that this module refuses, and that Ansible's of the same name may take."""
        if word in cls._choices():
            try:
                convert(value, cls._choices()[word], expand_paths=False)
            except ValueError:
                return False
        return True

    @classmethod
    def parse(cls, args: Mapping[str, Any], *, expand_paths: bool = True) -> Self:
        self = cls()
        self.given, self.extra = {}, {}
        problems = [problem for word in args if (problem := self._take(word, args[word], expand_paths))]
        for name, parameter in cls.declared().items():
            value = self.given.get(name, parameter.default)
            if value is REQUIRED and not problems:
                problems.append(f"the parameter `{name}` is required")
            setattr(self, parameter.attribute, value.copy() if isinstance(value, list | dict) else value)
        problems = problems or [problem for rule in cls.rules if (problem := rule(self))]
        if problems:
            raise Failure("; ".join(problems))
        return self

    def _take(self, word: str, value: Any, expand_paths: bool) -> str | None:
        if objection := self.objection(word):
            return objection
        name = self.spellings().get(word)
        if name is None:
            self.extra[word] = value
        elif value is not None:
            try:
                value = convert(value, self.declared()[name].kind, expand_paths)
            except ValueError as error:
                return f"`{word}` {error}"
            if name in self.given and self.given[name] != value:
                return f"`{name}` is set twice, through its alias, with different values"
            self.given[name] = value
        return None


def _listed(names: tuple[str, ...] | list[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def exclusive(*names: str) -> Rule:
    def check(params: Parameters) -> str | None:
        present = [name for name in names if name in params.given]
        return f"give only one of {_listed(present)}" if len(present) > 1 else None

    return check


def one_of(*names: str) -> Rule:
    return lambda params: None if params.given.keys() & names else f"give one of {_listed(names)}"


def together(*names: str) -> Rule:
    def check(params: Parameters) -> str | None:
        return f"{_listed(names)} go together" if 0 < len(params.given.keys() & names) < len(names) else None

    return check


def required_if(name: str, value: object, *names: str) -> Rule:
    def check(params: Parameters) -> str | None:
        absent = [needed for needed in names if needed not in params.given]
        applies = getattr(params, params.declared()[name].attribute) == value
        return f"`{name}: {value}` also needs {_listed(absent)}" if applies and absent else None

    return check
