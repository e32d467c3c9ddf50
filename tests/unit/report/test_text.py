import asyncio
import io
import os
import re
from dataclasses import replace

import pytest

from runner.model.events import (
    ExitCode,
    HostSummary,
    Notice,
    Outcome,
    PlayStarted,
    Progress,
    RunFinished,
    Status,
    Tally,
    TaskFinished,
    TaskInfo,
    TaskSettled,
    TaskStarted,
)
from runner.report.text import TextReport
from tests.unit.report.runs import AWKWARD_SHOWN, DIFF, OK, awkward_run, fleet_run, run_events, task_events

TASK = TaskInfo(1, "Install", "package")
CHANGED = Outcome(Status.CHANGED, diffs=[DIFF])


class Terminal(io.StringIO):
    def isatty(self):
        return True


class Clock:
    now = 0.0

    def __call__(self):
        return self.now


@pytest.fixture(autouse=True)
def colour_terminal(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)


def text_of(events, verbosity=0, stream=None):
    stream = stream or io.StringIO()
    report = TextReport(stream, verbosity)
    for event in events:
        report(event)
    return stream.getvalue()


def task_lines(outcomes, verbosity=0, **flags):
    return text_of(task_events(0, "Task", outcomes, **flags), verbosity).splitlines()[2:]


def test_a_whole_run():
    assert text_of(run_events({"Configure": {"b": CHANGED, "a": CHANGED, "c": OK}})).splitlines() == [
        "playbook:  site.yml",
        "context:   prod",
        "namespace: kplay",
        "limit:     group storage",
        "nodes:     3 (a, b, c)",
        "",
        "PLAY [Prepare storage]",
        "",
        "TASK [Configure]",
        "ok: [c]",
        "changed: [a, b] (2 nodes)",
        "  --- before: /etc/iscsi/iscsid.conf",
        "  +++ after: /etc/iscsi/iscsid.conf",
        "  @@ -1,2 +1,2 @@",
        "   a",
        "  -startup = manual",
        "  +startup = automatic",
        "",
        "PLAY RECAP (3 nodes, 4.2s)",
        "a : ok=1 changed=1 unreachable=0 failed=0 skipped=0 rescued=0 ignored=0",
        "b : ok=1 changed=1 unreachable=0 failed=0 skipped=0 rescued=0 ignored=0",
        "c : ok=1 changed=0 unreachable=0 failed=0 skipped=0 rescued=0 ignored=0",
    ]


def test_a_fleet_folds_but_keeps_a_recap_line_for_each_node():
    lines = text_of(fleet_run(500, 5)).splitlines()
    assert len(lines) < 560
    assert {"changed: [node-007]", "  stderr: no space left", "  Check its kubelet."} <= set(lines)
    assert [line.split()[0] for line in lines[-500:]] == [f"node-{number:03}" for number in range(500)]


def test_a_diff_prints_once_even_when_results_differ_otherwise():
    lines = task_lines({"a": CHANGED, "b": replace(CHANGED, warnings=["old format"])})
    assert lines.count("  +startup = automatic") == 1
    assert lines[-1] == "  ... the rest as for a"


def test_verbose_unfolds_and_shows_values():
    outcome = Outcome(Status.OK, values={"rc": 0, "stdout": "one\ntwo", "ansible_facts": {"x": 1}})
    values = ["  rc: 0", "  stdout:", "    one", "    two"]
    assert task_lines({"a": outcome, "b": outcome}, 1)[1:] == ["ok: [a]", *values, "ok: [b]", *values]
    assert '  ansible_facts: {"x": 1}' in task_lines({"a": outcome}, 2)


def test_loop_items_notes_and_flags():
    items = [replace(OK, label="quiet"), Outcome(Status.FAILED, "no such user", "Create it.", label="bob")]
    outcome = Outcome(Status.FAILED, "no such user", "Create it.", items=items, notes=["ran for real"])
    assert task_lines({"a": outcome}, ignored=True, delegate="b") == [
        "failed: [a -> b] (ran for real; ignored)",
        "  failed: item bob",
        "    no such user",
        "    Create it.",
    ]


def test_long_output_of_a_failure_keeps_its_end():
    lines = task_lines({"a": Outcome(Status.FAILED, values={"stderr": "\n".join(map(str, range(100)))})})
    assert "80 earlier lines" in lines[1]
    assert lines[-1].strip() == "99"


def test_a_result_does_not_wait_long_for_a_slow_node():
    stream, clock = io.StringIO(), Clock()
    report = TextReport(stream, clock=clock)
    report(TaskFinished(TASK, "a", Outcome(Status.FAILED, "broken")))
    clock.now = 1.9
    report.tick()
    assert stream.getvalue() == ""
    clock.now = 2
    report.tick()
    assert stream.getvalue().endswith("failed: [a]\n  broken\n")
    report(TaskFinished(TASK, "b", OK))
    report(TaskSettled(TASK))
    assert stream.getvalue() == "\nTASK [Install]\nfailed: [a]\n  broken\nok: [b]\n"


def test_it_wakes_itself_inside_an_event_loop():
    async def run():
        stream, clock = io.StringIO(), Clock()
        TextReport(stream, clock=clock)(TaskFinished(TASK, "a", OK))
        clock.now = 5
        await asyncio.sleep(0.15)
        return stream.getvalue()

    assert "ok: [a]" in asyncio.run(run())


def test_an_interrupted_run_prints_held_results_and_unfinished_nodes():
    hosts = {"a": HostSummary(Tally(ok=1)), "b": HostSummary(status=Status.OK, notices=["still cordoned"])}
    text = text_of([TaskFinished(TASK, "a", OK), RunFinished(hosts, ExitCode.INTERRUPTED, 1)])
    assert "ok: [a]\n\nNEEDS ATTENTION\nnot finished: [a]\nnotice: [b]\n  still cordoned\n" in text


def test_batches_warnings_and_lasting_progress():
    events = [
        PlayStarted(0, "Roll", ["a"], 2, 3),
        *[Notice("no module `ufw`")] * 2,
        Progress("a", "starting its pod"),
        Progress("a", "waiting for run 7", lasting=True),
        PlayStarted(0, "Roll", [], verifying=True),
    ]
    assert text_of(events).splitlines()[1:] == [
        "PLAY [Roll] batch 2 of 3: a",
        "warning: no module `ufw`",
        "[a] waiting for run 7",
        "",
        "VERIFY [Roll]",
        "skipped: no node matches this play",
    ]


@pytest.mark.parametrize("verbosity", [0, 2])
@pytest.mark.parametrize("stream", [io.StringIO, Terminal])
def test_text_from_nodes_cannot_steer_the_terminal(stream, verbosity):
    text = re.sub(r"\x1b\[[0-9;]+m", "", text_of(awkward_run(), verbosity, stream()))
    assert text.replace("\n", "").isprintable()
    assert f"TASK [{AWKWARD_SHOWN}]" in text


def test_text_from_nodes_cannot_pass_for_a_recap_line():
    assert not re.search(r"^b : ok=9", text_of(awkward_run("x\nb : ok=9")), re.MULTILINE)


def test_colour_only_on_a_terminal_that_wants_it(monkeypatch):
    events = list(run_events({"Task": {"a": OK}}))
    assert "\x1b[32mok: [a]\x1b[0m" in text_of(events, stream=Terminal())
    monkeypatch.setenv("NO_COLOR", "1")
    assert text_of(events, stream=Terminal()) == text_of(events)


def test_the_status_line_gives_way_to_output_and_prompts():
    stream = Terminal()
    report = TextReport(stream, clock=Clock())
    report(TaskStarted(TASK, "a"))
    report(Progress("a", "pulling the image"))
    report.tick()
    assert "Install (0s): 0 done, waiting for a | a: pulling the image" in stream.getvalue()
    with report.paused():
        report.tick()
        assert stream.getvalue().endswith("\r\x1b[K")


def test_a_reader_that_leaves_does_not_stop_the_run():
    class Pipe(io.FileIO):
        offered = b""

        def write(self, data):
            self.offered += data
            return super().write(data)

    reader, writer = os.pipe()
    os.close(reader)
    with io.TextIOWrapper(pipe := Pipe(writer, "w"), "ascii") as stream:
        report = TextReport(stream)
        for event in run_events({"Täsk": {"a": OK}}):
            report(event)
    assert rb"TASK [T\xe4sk]" in pipe.offered and b"PLAY RECAP" in pipe.offered
