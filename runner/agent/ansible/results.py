"""From what one of Ansible's modules printed to a result. The controller uses it for action plugins too."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from runner.agent.result import Diff, Result

_NO_CHECK_MODE = "does not support check mode"
_OBJECT_START = re.compile(r"(?m)^[ \t]*\{")
_MISSING = re.compile(
    r"Failed to find required executable|No such file or directory|\b(?:does not|doesn't) exist|\bnot found\b"
)


def find_answer(stdout: str) -> dict[str, Any] | None:
    """The first JSON object that starts a line. Programs that the module runs may have printed around it."""
    for start in _OBJECT_START.finditer(stdout):
        try:
            answer: dict[str, Any] = json.JSONDecoder().raw_decode(stdout, start.end() - 1)[0]
        except (ValueError, RecursionError):
            if start[0] == "{" and stdout.startswith("{\n", start.start()):
                return None  # An object inside a broken one is not the answer.
        else:
            return answer
    return None


def to_result(answer: Mapping[str, Any], show_diff: bool) -> Result:
    values = {name: value for name, value in answer.items() if not name.startswith("_ansible_")}
    failed = values.pop("failed", values.get("rc") not in (None, 0, "0"))
    result = Result(bool(values.pop("changed", False)), failed=bool(failed))
    result.skipped = bool(values.pop("skipped", False)) and not result.failed
    if isinstance(facts := values.get("ansible_facts"), Mapping) and facts:
        result.facts = dict(values.pop("ansible_facts"))
    result.warnings = [_text(warning) for warning in _listed(values.pop("warnings", None))]
    result.warnings += [f"Deprecated: {_text(each)}" for each in _listed(values.pop("deprecations", None))]
    if "results" in values and not isinstance(values["results"], list):  # A loop's result has that key.
        values["ansible_module_results"] = values.pop("results")
    if isinstance(values.get("exception"), Mapping):
        _explain(values, values.pop("exception"))
    if show_diff and result.changed:
        result.diffs = [diff for each in _listed(values.get("diff")) for diff in _diffs(each)]
    result.values = values
    message = str(values.get("msg", ""))
    result.unpredictable = result.skipped and _NO_CHECK_MODE in message
    result.missing = result.failed and bool(_MISSING.search(message))
    return result


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []


def _text(notice: Any) -> str:
    """From ansible-core 2.19, a warning or an error is an object."""
    if not isinstance(notice, Mapping):
        return str(notice)
    event = notice.get("event", notice)
    return " ".join(str(event[part]) for part in ("msg", "help_text") if event.get(part))


def _explain(values: dict[str, Any], exception: Mapping[str, Any]) -> None:
    event = exception.get("event", {})
    values["msg"] = values.get("msg") or _text(exception)
    if event.get("formatted_traceback"):
        values["exception"] = event["formatted_traceback"]


def _diffs(given: Any) -> Iterator[Diff]:
    if not isinstance(given, Mapping):
        return
    path = str(given.get("after_header") or given.get("before_header") or "")
    if "before" in given and "after" in given and given["before"] != given["after"]:
        yield Diff(path=path, before=_side(given["before"]), after=_side(given["after"]))
    if given.get("prepared"):
        yield Diff(path=path, prepared=str(given["prepared"]))


def _side(value: Any) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, indent=4, sort_keys=True, ensure_ascii=False) + "\n"
