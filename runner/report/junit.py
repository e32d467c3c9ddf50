"""JUnit XML: a suite for each node, a case for each task."""

from collections import Counter
from typing import TextIO
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from runner.report.details import details
from runner.report.escape import printable
from runner.report.json_report import Document
from runner.report.plain import outcome_from_fields
from runner.report.style import paint
from runner.report.summary import NOT_FINISHED

_VERDICTS = {"failed": "failure", "unreachable": "error", "unknown": "error", "skipped": "skipped"}
_COUNTERS = {"failure": "failures", "error": "errors", "skipped": "skipped"}


def write_junit(document: Document, stream: TextIO) -> None:
    run = document["run"]
    root = Element("testsuites", name=printable(", ".join(run["playbooks"])), time=str(run["seconds"] or 0))
    suites: dict[str, Element] = {}

    def suite(host: str) -> Element:
        if host not in suites:
            suites[host] = SubElement(root, "testsuite", name=printable(host), timestamp=run["started"][:19])
        return suites[host]

    for host in document["hosts"]:
        suite(host)
    for play in (play for play in document["plays"] if not play["verifying"]):
        for task in play["tasks"]:
            for host, result in task["results"].items():
                _add_result(suite(host), f"{play['name']}: {task['name']}", result)
    for entry in document["unconverged"]:
        for host in entry["hosts"]:
            case = _add_case(suite(host), f"converged: {entry['task']['name']}")
            SubElement(case, "failure", type="not converged", message=printable(entry["reason"]))
    for host, summary in document["hosts"].items():
        _add_unexplained_end(suite(host), summary)
    for element in (*suites.values(), root):
        _count(element)
    for element in suites.values():
        _number_repeats(element)
    indent(root)
    stream.write(f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n')


def _add_case(suite: Element, name: str, seconds: float = 0) -> Element:
    return SubElement(
        suite, "testcase", classname=suite.attrib["name"], name=printable(name), time=str(seconds)
    )


def _add_result(suite: Element, name: str, result: Document) -> None:
    case = _add_case(suite, name, result["seconds"])
    status = result["status"]
    text = paint((line for block in details(outcome_from_fields(result)) for line in block), colour=False)
    excuse = next((word for word in ("ignored", "rescued") if result.get(word)), None)
    if status == "skipped":
        SubElement(case, "skipped", message=printable(result.get("message", "")))
    elif status in _VERDICTS and not excuse:
        SubElement(
            case, _VERDICTS[status], type=status, message=printable(result.get("message", ""))
        ).text = text
    elif text or status != "ok":
        SubElement(case, "system-out").text = f"{status}{f' ({excuse})' if excuse else ''}\n{text}".strip()


def _add_unexplained_end(suite: Element, summary: Document) -> None:
    """A node that did not succeed must not look green for want of a failed task."""
    succeeded = summary["status"] in ("ok", "changed", "skipped")
    if succeeded or any(suite.find(f"testcase/{tag}") is not None for tag in ("failure", "error")):
        return
    status = summary["status"] or NOT_FINISHED
    case = _add_case(suite, "finishes the run")
    if status == "deferred":
        SubElement(case, "skipped", message=printable(f"deferred: {summary['reason']}"))
        return
    error = SubElement(case, "error", type=status, message=printable(summary["reason"] or status))
    error.text = printable(summary["remedy"] or "")


def _number_repeats(suite: Element) -> None:
    """CI servers keep only one of the cases that share a name."""
    seen: Counter[str] = Counter()
    for case in suite:
        name = case.attrib["name"]
        seen[name] += 1
        if seen[name] > 1:
            case.set("name", f"{name} ({seen[name]})")


def _count(element: Element) -> None:
    cases = list(element.iter("testcase"))
    element.set("tests", str(len(cases)))
    for tag, attribute in _COUNTERS.items():
        element.set(attribute, str(sum(1 for _ in element.iter(tag))))
    element.attrib.setdefault("time", f"{sum(float(case.attrib['time']) for case in cases):.3f}")
