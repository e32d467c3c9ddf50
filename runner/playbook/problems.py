"""Collects what is wrong with a playbook, so that it is all reported at once."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from runner.model.errors import KplayError, LoadErrors


class ProblemsFound(LoadErrors):
    """The errors, with the warnings that were found beside them."""

    def __init__(self, errors: Sequence[KplayError], warnings: Sequence[KplayError]) -> None:
        super().__init__(errors)
        self.warnings = warnings


class Problems:
    def __init__(self) -> None:
        self.errors: list[KplayError] = []
        self.warnings: list[KplayError] = []

    def add(self, problem: KplayError, *, fatal: bool = True) -> None:
        found = self.errors if fatal else self.warnings
        # A role that is used twice has its faults once.
        if not any((known.message, known.position) == (problem.message, problem.position) for known in found):
            found.append(problem)

    @contextmanager
    def collecting(self, *, fatal: bool = True) -> Iterator[None]:
        """Note an error in the block, and go on after it."""
        try:
            yield
        except KplayError as error:
            for single in LoadErrors([error]).errors:
                self.add(single, fatal=fatal)

    def distinct_warnings(self) -> list[KplayError]:
        """Each warning once, at its first place: a role may call one missing module dozens of times."""
        alike: dict[str, list[KplayError]] = {}
        for warning in self.warnings:
            alike.setdefault(warning.message, []).append(warning)
        return [_first_of(each) for each in alike.values()]

    def raise_errors(self) -> None:
        if self.errors:
            raise ProblemsFound(_in_reading_order(self.errors), self.distinct_warnings())


def _first_of(alike: Sequence[KplayError]) -> KplayError:
    first = alike[0]
    if len(alike) == 1:
        return first
    counted = KplayError(f"{first.message} (the first of {len(alike)} places)", first.remedy, first.position)
    counted.fails_strict_check = first.fails_strict_check
    return counted


def _in_reading_order(errors: Sequence[KplayError]) -> list[KplayError]:
    """Some are found only after all has been read."""
    places = [(it.position.path, it.position.line) if it.position else (None, 0) for it in errors]
    files = [file for file, _ in places]
    order = sorted(range(len(errors)), key=lambda at: (files.index(files[at]), places[at][1]))
    return [errors[at] for at in order]
