"""Which tasks `--tags` and `--skip-tags` select."""

from collections.abc import Collection
from dataclasses import dataclass

SPECIAL_TAGS = frozenset({"all", "always", "never", "tagged", "untagged"})


@dataclass(frozen=True)
class TagSelection:
    only: frozenset[str] = frozenset()
    skip: frozenset[str] = frozenset()

    def wants(self, task_tags: Collection[str]) -> bool:
        tags = set(task_tags) or {"untagged"}
        return self._asked_for(tags) and not self._skipped(tags)

    def _asked_for(self, tags: set[str]) -> bool:
        only = self.only or {"all"}
        if "always" in tags or tags & only:
            return True
        return "never" not in tags and ("all" in only or ("tagged" in only and tags != {"untagged"}))

    def _skipped(self, tags: set[str]) -> bool:
        if "all" in self.skip:
            return "always" not in tags or "always" in self.skip
        return bool(tags & self.skip) or ("tagged" in self.skip and tags != {"untagged"})
