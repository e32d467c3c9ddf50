"""A fleet's facts are mostly the same words. Keeping each word once halves the memory that they take."""

from typing import Any

_DEEPEST = 8  # A node may nest its facts as deep as it likes.


class SharedText:
    """Unlike `sys.intern`, it lets go of its words when the run ends."""

    def __init__(self) -> None:
        self._words: dict[str, str] = {}

    def share(self, value: Any, depth: int = _DEEPEST) -> Any:
        """An equal value. Whatever is not plain JSON stays as it is."""
        kind = type(value)
        if kind is str:
            return self._words.setdefault(value, value)
        if kind is dict and depth:
            return {self.share(key, 0): self.share(member, depth - 1) for key, member in value.items()}
        return [self.share(member, depth - 1) for member in value] if kind is list and depth else value
