"""The values that came from a vault or a Secret, which no output may show."""

from collections.abc import Mapping
from typing import Any

MASK = "********"
SHORTEST = 4  # Masking "no" or "1" everywhere would hide the output, not the secret.


class Secrets:
    def __init__(self) -> None:
        self._texts: list[str] = []
        self._files: set[str] = set()

    def add(self, value: object) -> None:
        """Remember a value, or each value inside a list or mapping."""
        if isinstance(value, Mapping):
            value = list(value.values())
        if isinstance(value, list):
            for member in value:
                self.add(member)
        elif isinstance(value, str | int) and not isinstance(value, bool):
            # A diff shows a secret of several lines one line at a time.
            lines = {line.strip() for line in str(value).splitlines()}
            found = {line for line in lines if len(line) >= SHORTEST}
            self._texts = sorted(found.union(self._texts), key=len, reverse=True)

    def add_file(self, path: str) -> None:
        """Remember a file whose lines an error may not quote."""
        self._files.add(path)

    def is_secret_file(self, path: str) -> bool:
        return path in self._files

    def mask(self, value: Any) -> Any:
        """A copy of `value` with every known secret hidden, at any depth."""
        if not self._texts:
            return value
        if isinstance(value, str):
            for text in self._texts:
                value = value.replace(text, MASK)
            return value
        if isinstance(value, Mapping):
            return {self.mask(key): self.mask(member) for key, member in value.items()}
        if isinstance(value, list | tuple):
            return [self.mask(member) for member in value]
        return MASK if isinstance(value, int) and str(value) in self._texts else value
