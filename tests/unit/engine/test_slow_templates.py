"""No template holds up the event loop, and a runaway one obeys `timeout` and Ctrl-C."""

import asyncio
import json
import os

import pytest

from runner.model.events import ExitCode, PlayStarted, Status

RUNAWAY = {
    "regex": "{{ ('a' * 60 ~ '!') is match('(a+)+$') }}",
    "loop": "{% for i in range(99999) %}{% for j in range(99999) %}{% endfor %}{% endfor %}",
    "power": "{{ 7 ** (10 ** 9) > 1 }}",
    "command": "{{ lookup('pipe', 'sleep 200; true', errors='ignore') | default(true) }}",
}
# It ends only if the event loop turns while it waits.
HANDSHAKE = (
    "{{ lookup('pipe', 'cd ' ~ dir ~ '; echo >> asked; "
    'timeout 9 sh -c "until rm answer; do sleep .01; done"\') }}'
)


def play_with(slow):
    return f"vars: {json.dumps({'slow': slow})}"


@pytest.mark.parametrize(
    ("kind", "task"),
    [
        ("regex", "ping: {data: '{{ slow }}'}"),
        ("loop", "ping: , when: slow"),
        ("power", "debug: , loop: ['{{ slow }}']"),
        ("command", "ping: , changed_when: slow"),
        ("loop", "template: {src: slow.j2, dest: '{{ dir }}/f'}"),
    ],
)
def test_timeout_stops_it(rig, kind, task):
    rig.write("slow.j2", RUNAWAY[kind])
    tasks = f"\n- {{name: t, {task}, timeout: '{{{{ 1 }}}}', ignore_errors: true}}\n- {{name: next, ping: }}"
    ran = rig.tasks(tasks, play_with(RUNAWAY[kind]))
    assert ran.steps() == ["t: failed", "next: ok"]
    assert "did not finish in 1 seconds" in ran.of("t").message


def test_a_runaway_name_stays_as_written(rig):
    ran = rig.tasks("\n- {name: '{{ slow }}', debug: , timeout: 1}", play_with(RUNAWAY["regex"]))
    assert ran.steps() == ["{{ slow }}: ok"]


@pytest.mark.parametrize("kind", ["regex", "command"])
def test_other_hosts_go_on_and_ctrl_c_stops_it(rig, kind):
    def watch(event, interruption):
        if getattr(event, "outcome", None) and (event.host, event.task.name) == ("b", "last"):
            interruption.request()

    when = "inventory_hostname == 'b' or lookup('vars', 'slow')"
    tasks = f'\n- {{name: t, debug: , when: "{when}"}}\n- {{name: last, ping: }}'
    ran = rig.tasks(tasks, play_with(RUNAWAY[kind]) + "\nstrategy: free", nodes="ab", watch=watch)
    assert ran.end.exit_code is ExitCode.INTERRUPTED
    assert "interrupted while this template" in ran.of("t").message


@pytest.mark.parametrize(
    ("play", "task"),
    [
        ("", "name: 'n{{ slow }}', debug: , run_once: true"),
        ("", "debug: , loop: [1], loop_control: {label: '{{ slow }}'}"),
        ("", "debug: , tags: 't{{ slow }}'"),
        ("", "debug: , throttle: '1{{ slow }}'"),
        ("", "include_tasks: 'importing.yml'"),
        ('vars_files: [\'{{ inventory_hostname ~ lookup("vars", "slow") }}.yml\']', "debug: "),
    ],
)
def test_the_loop_turns_during_a_lookup(rig, play, task):
    rig.write("a.yml", "a: 1")
    rig.write("importing.yml", "- import_tasks: 'inner{{ slow }}.yml'")
    rig.write("inner.yml", "- debug:")
    asked, answers = rig.dir / "asked", []

    def answer():
        if asked.exists() and asked.stat().st_size > len(answers):
            answers.append(None)
            (rig.dir / "answer").touch()
        asyncio.get_running_loop().call_later(0.005, answer)

    def watch(event, _):
        if isinstance(event, PlayStarted):
            asked.unlink(missing_ok=True)  # The loader may have asked, in vain. That one awaits no answer.
            answer()

    ran = rig.tasks(f"\n- {{{task}}}", f"{play_with(HANDSHAKE)}\n{play}", watch=watch)
    assert ran.end.exit_code is ExitCode.OK
    assert answers and not (rig.dir / "answer").exists()


def test_hosts_share_one_slow_name_and_one_run(rig):
    task = "{name: \"{{ lookup('pipe', 'echo >> ' ~ dir ~ '/named') }}n\", debug: , run_once: true}"
    ran = rig.tasks(f"\n- {task}", nodes="abc")
    assert [step for host in "abc" for step in ran.steps(host)] == ["n: ok"]
    assert (rig.dir / "named").read_text() == "\n"


def test_a_named_pipe_without_a_writer_obeys_timeout(rig):
    os.mkfifo(rig.dir / "fifo")
    ran = rig.tasks("\n- {name: t, debug: {msg: \"{{ lookup('file', dir ~ '/fifo') }}\"}, timeout: 1}")
    assert ran.of("t").status is Status.FAILED
    assert "did not finish in 1 second" in ran.of("t").message
