"""Checks that an answer has the shape that an API server gives it. A proxy or a login page may answer too."""

import json
from typing import Any

from runner.model.errors import ClusterError

_CHANGES = ("ADDED", "MODIFIED", "DELETED")


class WrongAnswer(ClusterError):
    """It never quotes the answer, which may repeat the request's credentials."""

    def __init__(self, server: str, what: str) -> None:
        super().__init__(
            f"{server} does not answer as a Kubernetes API server: {what}",
            "Check the kubeconfig's `server`, and any proxy or login page on the way.",
        )


def parse_answer(server: str, body: bytes) -> dict[str, Any]:
    try:
        answer = json.loads(body or b"{}")
    except (ValueError, RecursionError):
        kind = "HTML" if body.lstrip().startswith(b"<") else "text that is not JSON"
        raise WrongAnswer(server, f"it sent {kind}") from None
    if not isinstance(answer, dict):
        raise WrongAnswer(server, "it sent JSON that is not an object")
    return answer


def is_object(value: Any) -> bool:
    return _has_metadata(value, "name", "uid") and all(
        isinstance(value.get(part, {}), dict) for part in ("spec", "status")
    )


def is_list(value: dict[str, Any]) -> bool:
    items = value.get("items", "absent")
    well_formed = items is None or (isinstance(items, list) and all(map(is_object, items)))
    return well_formed and _has_metadata(value, "resourceVersion")


def is_event(value: dict[str, Any]) -> bool:
    kind, subject = value.get("type"), value.get("object")
    if kind == "ERROR":
        return isinstance(subject, dict)
    known = kind == "BOOKMARK" or (kind in _CHANGES and is_object(subject))
    return known and _has_metadata(subject, "resourceVersion")


def _has_metadata(value: Any, *keys: str) -> bool:
    metadata = value.get("metadata") if isinstance(value, dict) else None
    return isinstance(metadata, dict) and all(isinstance(metadata.get(key), str) for key in keys)
