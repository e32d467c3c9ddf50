"""A result's `diff` in the shape that Ansible's module of that name registers."""

from collections.abc import Sequence
from typing import Any

from runner.agent.result import Diff, Result

# These give one mapping, for the content. The others give a list.
_ONE_MAPPING = frozenset(
    {"assemble", "replace", "ini_file", "cron", "authorized_key", "pam_limits", "yum_repository", "hostname"}
)
_NUMBERS = ("owner", "group")


def register_diff(module: str, result: Result) -> None:
    if result.diffs:
        result.values["diff"] = _shaped(module, result.diffs)


def _shaped(module: str, diffs: Sequence[Diff]) -> dict[str, Any] | list[dict[str, Any]]:
    if module == "file" and "before" in diffs[0]:
        return _as_properties(diffs)
    headed = [
        {**diff, "before_header": diff.get("path", ""), "after_header": diff.get("path", "")}
        for diff in diffs
    ]
    return headed[0] if module in _ONE_MAPPING else headed


def _as_properties(diffs: Sequence[Diff]) -> dict[str, Any]:
    """`file` has a mapping of properties on each side, where the report has `name: value` lines."""
    path = diffs[0].get("path")
    before: dict[str, Any] = {"path": path}
    after: dict[str, Any] = {"path": path}
    for diff in (diff for diff in diffs if diff.get("path") == path):
        for side, text in ((before, diff.get("before", "")), (after, diff.get("after", ""))):
            for name, _, value in (line.partition(": ") for line in text.splitlines()):
                side[name] = int(value) if name in _NUMBERS and value.isdecimal() else value
    if "link" in before:
        before["src"], after["src"] = before.pop("link"), after.pop("link")
    elif after.pop("link", None):
        before["state"], after["state"] = "absent", "link"
    return {"path": path, "before": before, "after": after}
