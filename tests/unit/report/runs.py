"""Event streams for the report's tests."""

from collections import Counter

from runner.model.events import (
    ExitCode,
    HostSummary,
    Notice,
    Outcome,
    PlayStarted,
    RunFinished,
    RunStarted,
    Status,
    Tally,
    TaskFinished,
    TaskInfo,
    TaskSettled,
    TaskStarted,
    Unconverged,
)
from runner.model.source import Position
from runner.report.json_report import JsonReport

OK = Outcome(Status.OK)
DIFF = {
    "path": "/etc/iscsi/iscsid.conf",
    "before": "a\nstartup = manual\n",
    "after": "a\nstartup = automatic\n",
}
AWKWARD = "</script><b id=bold>[red]x[/red]</b> $script ]]> \x1b[2J\x9b\r\x00\u202e\udcff"
AWKWARD_SHOWN = r"</script><b id=bold>[red]x[/red]</b> $script ]]> \x1b[2J\x9b\r\x00\u202e\xff"
GRAPH = {
    "name": "Prepare storage",
    "vertices": [
        {"id": 0, "kind": "start", "label": "", "link": None},
        {"id": 1, "kind": "block", "label": "Install", "link": "iscsi"},
        {"id": 2, "kind": "task", "label": "Install the package", "link": "iscsi"},
        {"id": 3, "kind": "task", "label": "Configure iscsid", "link": "iscsi"},
        {"id": 4, "kind": "rescue", "label": "rescue", "link": "iscsi"},
        {"id": 5, "kind": "task", "label": "Explain", "link": "iscsi"},
        {"id": 6, "kind": "end", "label": "", "link": "iscsi"},
        {"id": 7, "kind": "task", "label": "Mount", "link": "nfs"},
    ],
    "edges": [
        *(
            {"from": a, "to": b, "kind": "ok"}
            for a, b in [(0, 1), (1, 2), (2, 3), (3, 6), (4, 5), (5, 6), (6, 7)]
        ),
        *({"from": a, "to": 4, "kind": "failed"} for a in (2, 3)),
        {"from": 2, "to": 7, "kind": "data"},
    ],
}


def task_events(number, name, outcomes, **flags):
    task = TaskInfo(number, name, "command", Position("site.yml", number + 1, 3))
    yield from (TaskStarted(task, host) for host in outcomes)
    yield from (TaskFinished(task, host, outcome, number / 10, **flags) for host, outcome in outcomes.items())
    yield TaskSettled(task)


def run_events(tasks):
    """A whole run of one play, from {task name: {host: outcome}}."""
    hosts = sorted({host for outcomes in tasks.values() for host in outcomes})
    yield RunStarted("k7x2", ["site.yml"], hosts, "prod", "kplay", "group storage", diff=True)
    yield PlayStarted(0, "Prepare storage", hosts)
    for number, (name, outcomes) in enumerate(tasks.items()):
        yield from task_events(number, name, outcomes)
    summaries = {host: summarise([each[host] for each in tasks.values() if host in each]) for host in hosts}
    failed = any(summary.reason for summary in summaries.values())
    yield RunFinished(summaries, ExitCode.FAILED if failed else ExitCode.OK, 4.2)


def summarise(outcomes):
    counts = Counter(outcome.status.value for outcome in outcomes)
    tally = Tally(
        counts["ok"] + counts["changed"], *(counts[name] for name in ("changed", "unreachable", "failed"))
    )
    last = outcomes[-1]
    if last.status in (Status.FAILED, Status.UNREACHABLE):
        return HostSummary(tally, last.status, last.message, last.remedy)
    return HostSummary(tally, Status.CHANGED if tally.changed else Status.OK)


def fleet_run(size=500, steps=50):
    """node-007 has drifted, node-013 fails, node-021 is down, and all others are fine."""
    hosts = [f"node-{number:03}" for number in range(size)]
    down = Outcome(Status.UNREACHABLE, "the node is NotReady", "Check its kubelet.")
    broken = Outcome(Status.FAILED, "non-zero return code", values={"rc": 1, "stderr": "no space left"})
    fine = dict.fromkeys((host for host in hosts if host != "node-021"), OK)
    return run_events(
        {
            "Gather facts": fine | {"node-021": down},
            "iscsi : Configure iscsid": fine | {"node-007": Outcome(Status.CHANGED, diffs=[DIFF])},
            **{f"iscsi : Step {number}": fine for number in range(steps - 3)},
            "iscsi : Start iscsid": fine | {"node-013": broken},
        }
    )


def awkward_run(text=AWKWARD):
    """Every field that can hold text holds this text."""
    item = Outcome(Status.FAILED, f"item {text}", label=text)
    diffs = [{"path": text, "before": "", "after": text}, {"prepared": text}]
    position = Position(text, 1, 1)
    outcome = Outcome(
        Status.FAILED,
        text,
        text,
        {"stderr": text},
        {text: [text]},
        diffs,
        [text],
        [text],
        None,
        [item],
        position,
    )
    task = TaskInfo(0, text, text, position)
    summary = HostSummary(Tally(failed=1), Status.FAILED, text, text, True, [text])
    return [
        RunStarted(text, [text], [text], text, text, text),
        Notice(text, text, position),
        PlayStarted(0, text, [text]),
        TaskFinished(task, text, outcome, delegate=text),
        RunFinished({text: summary}, ExitCode.FAILED, 1, [Unconverged(task, [text], text)], text),
    ]


def document_of(events):
    recorder = JsonReport()
    for event in events:
        recorder(event)
    return recorder.document()
