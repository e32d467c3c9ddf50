"""Results as the data that JSON can hold."""

import math
from collections.abc import Mapping
from datetime import date
from typing import Any

from runner.model.events import Outcome, Status
from runner.report.escape import valid_unicode

_REPEATED_VALUES = ("changed", "failed", "skipped", "diff", "stdout_lines", "stderr_lines", "invocation")


def plain(value: object) -> Any:
    if isinstance(value, str):
        return valid_unicode(value)
    if value is None or isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    if isinstance(value, Mapping):
        return {str(plain(key)): plain(member) for key, member in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [plain(member) for member in value]
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return value.isoformat() if isinstance(value, date) else valid_unicode(str(value))


def own_values(outcome: Outcome, facts: bool = False) -> dict[str, Any]:
    """The registered values, less those that the report has elsewhere. Facts run to megabytes on a fleet."""
    values = {key: value for key, value in outcome.values.items() if key not in _REPEATED_VALUES}
    if outcome.items:
        values.pop("results", None)
    if not facts:
        values.pop("ansible_facts", None)
    return values


def outcome_fields(outcome: Outcome) -> dict[str, Any]:
    """An outcome in the JSON report's shape, which leaves out what is empty."""
    fields = {
        "status": outcome.status.value,
        "label": outcome.label,
        "message": outcome.message,
        "remedy": outcome.remedy,
        "position": outcome.position,
        "values": own_values(outcome),
        "shown": outcome.shown,
        "diffs": outcome.diffs,
        "warnings": outcome.warnings,
        "notes": outcome.notes,
    }
    present = {name: plain(value) for name, value in fields.items() if value}
    return present | {"items": list(map(outcome_fields, outcome.items))} if outcome.items else present


def outcome_from_fields(fields: Mapping[str, Any]) -> Outcome:
    """The way back, so that files made from the JSON report word a result as the terminal does."""
    names = ("label", "message", "remedy", "values", "shown", "diffs", "warnings", "notes")
    return Outcome(
        Status(fields["status"]),
        items=[outcome_from_fields(item) for item in fields.get("items", ())],
        **{name: fields[name] for name in names if name in fields},
    )
