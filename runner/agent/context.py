"""What a module may know about the call that it serves."""

from collections.abc import Iterator, Mapping
from typing import Protocol


class Upload(Protocol):
    """Content on the controller. It travels only when `chunks` is read."""

    size: int
    sha1: str

    def chunks(self) -> Iterator[bytes]: ...


class Preserve(Protocol):
    def __call__(self, path: str, /, content: bool = True) -> None:
        """Without `content`, only the path's attributes are about to change."""


def preserve_nothing(path: str, content: bool = True) -> None:
    """Where no rollback can follow."""


class Context:
    def __init__(
        self,
        check: bool = False,
        diff: bool = False,
        uploads: Mapping[str, Upload] | None = None,
        preserve: Preserve = preserve_nothing,
    ) -> None:
        self.check = check
        self.diff = diff
        self.uploads = uploads or {}
        # Call with a path before creating, changing or removing it, so that a rollback can undo that.
        self.preserve = preserve
        self.warnings: list[str] = []

    def warn(self, message: str) -> None:
        self.warnings.append(message)
