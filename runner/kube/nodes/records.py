"""What a run leaves on a Node for people to read: an annotation for each playbook, and an Event."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from datetime import UTC, datetime
from enum import StrEnum
from typing import TYPE_CHECKING

from runner.kube import names
from runner.model.errors import ClusterError
from runner.model.hosts import Node

if TYPE_CHECKING:
    from runner.kube.client.cluster import Cluster

VERSION = 1
PREFIX = f"playbook.{names.PREFIX}"
_GONE = (404, 409, 422)  # The Node was deleted, or another has its name.


class Verdict(StrEnum):
    OK = "ok"
    CHANGED = "changed"
    FAILED = "failed"
    UNREACHABLE = "unreachable"
    UNFINISHED = "unfinished"
    UNKNOWN = "unknown"
    ROLLED_BACK = "rolled-back"

    @property
    def succeeded(self) -> bool:
        return self in (Verdict.OK, Verdict.CHANGED)

    @property
    def needs_a_person(self) -> bool:
        """Running the play again might repeat a task, or break the node again."""
        return self in (Verdict.UNKNOWN, Verdict.ROLLED_BACK)

    @property
    def gravity(self) -> tuple[bool, bool, bool]:
        """Of two hosts on one node, the one with the graver verdict speaks for it."""
        return self.needs_a_person, not self.succeeded, self is not Verdict.UNFINISHED


class Unreadable(StrEnum):
    NEWER = "written by a newer kplay"
    DAMAGED = "damaged record"


@dataclass(frozen=True, slots=True)
class Record:
    playbook: str
    time: str
    user: str
    run: str
    digest: str  # Empty if the content could not be read.
    outcome: Verdict
    partial: bool = False  # Tags or --start-at-task left tasks out.
    halted: bool = False  # The run halted a watch.
    ended_early: bool = False  # A `meta` task ended a play for this node.

    @property
    def remarks(self) -> list[str]:
        flags = {"partial": self.partial, "halted": self.halted, "ended early": self.ended_early}
        return [word for word, is_set in flags.items() if is_set]

    def __str__(self) -> str:
        present = {name: value for name, value in asdict(self).items() if value is not False}
        return json.dumps({"version": VERSION, **present}, separators=(",", ":"))


def record_key(playbook: str) -> str:
    return PREFIX + names.label_value(playbook)


def records_on(node: Node) -> dict[str, Record | Unreadable]:
    """By annotation key."""
    return {key: _parse(text) for key, text in node.annotations.items() if key.startswith(PREFIX)}


def timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


async def write_records(cluster: "Cluster", node: Node, records: Sequence[Record]) -> None:
    annotations = {record_key(record.playbook): str(record) for record in records}
    try:
        await cluster.patch_node(node.name, {"metadata": {"uid": node.uid, "annotations": annotations}})
    except ClusterError as error:
        if error.status not in _GONE or "annotations" in error.message:
            raise


async def emit_event(cluster: "Cluster", node: Node, records: Sequence[Record]) -> None:
    run = records[0]
    succeeded = all(record.outcome.succeeded for record in records)
    outcomes = ", ".join(
        f"{each.playbook}: {each.outcome}" + "".join(f" ({word})" for word in each.remarks)
        for each in records
    )
    event = {
        "apiVersion": "v1",
        "kind": "Event",
        "metadata": {"name": names.job_name(node.name, run.run), "labels": names.MANAGED},
        # As the kubelet does, the name stands in for the UID: older kubectl looks for no other.
        "involvedObject": {"apiVersion": "v1", "kind": "Node", "name": node.name, "uid": node.name},
        "type": "Normal" if succeeded else "Warning",
        "reason": "PlaybookSucceeded" if succeeded else "PlaybookFailed",
        "message": f"{outcomes} (run {run.run} by {run.user})",
        "source": {"component": "kplay"},
        "firstTimestamp": run.time,
        "lastTimestamp": run.time,
        "count": 1,
    }
    try:
        await cluster.request("POST", "/api/v1/namespaces/default/events", event)
    except ClusterError as error:
        if error.status != 409:  # The first try arrived, and only its answer was lost.
            raise


def _parse(text: str) -> Record | Unreadable:
    try:
        written: Mapping[str, object] = json.loads(text)
        if (version := written["version"]) != VERSION:
            return Unreadable.NEWER if isinstance(version, int) and version > VERSION else Unreadable.DAMAGED
        texts = [written[field.name] for field in fields(Record) if field.type is str]
        if not all(isinstance(each, str) for each in texts):
            return Unreadable.DAMAGED
        playbook, time, user, run, digest = map(str, texts)
        flags = {field.name: bool(written.get(field.name)) for field in fields(Record) if field.type is bool}
        return Record(playbook, time, user, run, digest, Verdict(str(written["outcome"])), **flags)
    except (KeyError, TypeError, ValueError, RecursionError):
        return Unreadable.DAMAGED
