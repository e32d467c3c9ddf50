"""CSV for a spreadsheet: a row for each node and task, or for each item of the task's loop."""

import csv
import json
import re
from collections.abc import Iterator
from typing import TextIO

from runner.report.escape import printable
from runner.report.json_report import Document
from runner.report.summary import NOT_FINISHED

COLUMNS = (
    *("node", "play", "task", "item", "action", "status", "notes", "message"),
    *("paths", "rc", "stdout", "stderr", "seconds"),
)
CELL_LENGTH = 32_000  # Excel's limit is 32,767, and it spills the rest into new cells.
# A spreadsheet that expects semicolons or tabs ignores the quotes, and so starts a cell after any of these.
_FORMULA = re.compile(r"""(^|[\n\t;])(?=(?:[^\S\n\t]|")*[-=+@\uff0d\uff1d\uff0b\uff20])""")


def write_csv(document: Document, stream: TextIO) -> None:
    writer = csv.DictWriter(stream, COLUMNS)
    writer.writeheader()
    writer.writerows(
        {name: spreadsheet_cell(value) for name, value in row.items()} for row in _rows(document)
    )


def _rows(document: Document) -> Iterator[Document]:
    told = set()
    for play in (play for play in document["plays"] if not play["verifying"]):
        for task in play["tasks"]:
            for host, result in task["results"].items():
                place = {"node": host, "play": play["name"], "task": task["name"], "action": task["action"]}
                excuses = [word for word in ("ignored", "rescued") if result.get(word)]
                for each in result.get("items") or [result]:
                    yield place | _result_cells(each, excuses)
                if not excuses:
                    told.add((host, result["status"]))
    for entry in document["unconverged"]:
        task = {"task": entry["task"]["name"], "action": entry["task"]["action"]}
        for host in entry["hosts"]:
            yield {"node": host, **task, "status": "not converged", "message": entry["reason"]}
    for host, summary in document["hosts"].items():  # None may look fine for want of a failed task.
        if summary["status"] not in ("ok", "changed") and (host, summary["status"]) not in told:
            yield {"node": host, "status": summary["status"] or NOT_FINISHED, "message": summary["reason"]}


def _result_cells(result: Document, excuses: list[str]) -> Document:
    values, shown = result.get("values", {}), result.get("shown")
    return {
        "item": result.get("label"),
        "status": result["status"],
        "notes": ", ".join([*result.get("notes", ()), *(excuses if result["status"] == "failed" else ())]),
        "message": result.get("message") or (shown and shown.get("msg", shown)),
        "paths": "\n".join(dict.fromkeys(diff["path"] for diff in result.get("diffs", ()) if "path" in diff)),
        **{name: values.get(name) for name in ("rc", "stdout", "stderr")},
        "seconds": result.get("seconds"),
    }


def spreadsheet_cell(value: object) -> object:
    if value is None or isinstance(value, int | float):
        return value
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    text = _FORMULA.sub(r"\1'", printable(text[: CELL_LENGTH + 1].replace("\r\n", "\n")))
    return text if len(text) <= CELL_LENGTH else f"{text[:CELL_LENGTH]}..."
