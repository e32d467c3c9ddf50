"""The report as one page that needs no network. Its script only ever inserts data as text."""

import base64
import hashlib
import json
from collections.abc import Mapping, Sequence
from importlib import resources
from string import Template
from typing import Any, TextIO

from runner.report.details import details
from runner.report.escape import printable
from runner.report.json_report import Document
from runner.report.plain import outcome_from_fields

_SCRIPTS = ("common.js", "grid.js", "sections.js", "graph.js", "main.js")


def write_page(document: Document, graphs: Sequence[Mapping[str, Any]], stream: TextIO) -> None:
    assets = resources.files(__name__)
    style = (assets / "page.css").read_text("utf-8")
    script = "\n".join((assets / name).read_text("utf-8") for name in _SCRIPTS)
    data = json.dumps(_page_data(document, graphs), separators=(",", ":"))
    page = Template((assets / "page.html").read_text("utf-8")).substitute(
        style=style,
        script=script,
        style_hash=_digest(style),
        script_hash=_digest(script),
        data=data.replace("<", "\\u003c"),  # Nothing in it can then close its element.
    )
    stream.write(page)


def _page_data(document: Document, graphs: Sequence[Mapping[str, Any]]) -> Document:
    """A cell is [look, seconds]. A look is a result as it is shown, stored once for all that share it."""
    looks: dict[tuple[Any, ...], int] = {}

    def cell(result: Document) -> tuple[int, float]:
        excuses = [word for word in ("ignored", "rescued") if result.get(word)]
        flags = [*result.get("notes", ()), *excuses]
        if "delegate" in result:
            flags.append(f"on {result['delegate']}")
        lines = tuple(line for block in details(outcome_from_fields(result)) for line in block)
        look = (result["status"], bool(excuses), printable("; ".join(flags)), lines)
        return looks.setdefault(look, len(looks)), result["seconds"]

    columns = [
        {
            **_escaped({"play": play["name"], "name": task["name"], "position": task["position"]}),
            "playNumber": number,
            "verifying": play["verifying"],
            "handler": task["handler"],
            "cells": [
                cell(task["results"][host]) if host in task["results"] else None for host in document["hosts"]
            ],
        }
        for number, play in enumerate(document["plays"])
        for task in play["tasks"]
    ]
    summary = {
        **{name: document[name] for name in ("run", "unconverged", "warnings")},
        "hosts": [{"name": name, **fields} for name, fields in document["hosts"].items()],
        "graphs": graphs,
    }
    return {
        **_escaped(summary),
        "columns": columns,
        "looks": [dict(zip(("status", "excused", "flags", "lines"), look, strict=True)) for look in looks],
    }


def _escaped(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _escaped(member) for key, member in value.items()}
    if isinstance(value, list | tuple):
        return [_escaped(member) for member in value]
    return printable(value) if isinstance(value, str) else value


def _digest(text: str) -> str:
    return base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
