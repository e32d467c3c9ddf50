"""What `set_stats` has gathered."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from typing import Any


class CustomStats:
    def __init__(self) -> None:
        self.of_run: dict[str, Any] = {}
        self.by_host: defaultdict[str, dict[str, Any]] = defaultdict(dict)

    def set(self, data: Mapping[str, Any], host: str | None, aggregate: bool) -> None:
        stats = self.of_run if host is None else self.by_host[host]
        for name, value in data.items():
            stats[name] = _total(stats[name], value) if aggregate and name in stats else value


def _total(earlier: Any, later: Any) -> Any:
    """As in Ansible, a value of another type is dropped."""
    if isinstance(earlier, dict) and isinstance(later, dict):
        return _merged(earlier, later)
    with suppress(TypeError):
        if isinstance(later, type(earlier)):
            return earlier + later
    return earlier


def _merged(earlier: Any, later: Any) -> Any:
    if not (isinstance(earlier, dict) and isinstance(later, dict)):
        return later
    return earlier | {name: _merged(earlier.get(name), value) for name, value in later.items()}
