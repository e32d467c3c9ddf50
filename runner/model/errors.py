"""The errors that users see: each names its cause and, where there is one, the remedy."""

from collections.abc import Iterable

from runner.agent.spelling import near_miss
from runner.model.source import Position

__all__ = [
    "ClusterError",
    "KplayError",
    "LoadErrors",
    "TemplateError",
    "UndefinedVariable",
    "UnknownOutcome",
    "Unreachable",
    "near_miss",
]


class KplayError(Exception):
    fails_strict_check = True  # Where it is only a warning.

    def __init__(self, message: str, remedy: str | None = None, position: Position | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.remedy = remedy
        self.position = position


class LoadErrors(KplayError):
    """All that is wrong with the input, found before any node is touched."""

    def __init__(self, errors: Iterable[KplayError]) -> None:
        self.errors: list[KplayError] = [
            single
            for error in errors
            for single in (error.errors if isinstance(error, LoadErrors) else [error])
        ]
        super().__init__("\n".join(error.message for error in self.errors))


class TemplateError(KplayError):
    pass


class UndefinedVariable(TemplateError):
    pass


class ClusterError(KplayError):
    """The cluster refused a request or did not answer. `status` is its HTTP status, if any."""

    def __init__(self, message: str, remedy: str | None = None, status: int | None = None) -> None:
        super().__init__(message, remedy)
        self.status = status


class Unreachable(KplayError):
    """The node cannot be reached, and the task certainly did not start."""


class UnknownOutcome(KplayError):
    """The agent was lost during a task, which may or may not have done its work."""
