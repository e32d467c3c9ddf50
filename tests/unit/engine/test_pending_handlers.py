"""A handler that was notified and never ran is run by the next run of its play."""

import pytest

from runner.model.events import ExitCode, TaskFinished

HANDLERS = "handlers: [{name: reload, shell: \"echo x >> {{ dir }}/reloads; {{ then | default('') }}\"}]"
BY_THE_MODULE = '\n- {name: write, copy: {dest: "{{ dir }}/conf", content: a}, notify: reload}'
BY_A_CONDITION = """
- name: write
  shell: test -e {{ dir }}/conf || { touch {{ dir }}/conf; echo new; }
  register: written
  changed_when: written.stdout == 'new'
  notify: reload"""
THEN_FAIL = "\n- {fail: , when: broken is defined}"
BROKEN = {"extra": ["broken=1"]}


def reloads(rig):
    path = rig.dir / "reloads"
    return path.read_text().count("x") if path.exists() else 0


@pytest.mark.parametrize("write", [BY_THE_MODULE, BY_A_CONDITION], ids=["module", "changed_when"])
def test_a_failed_run_leaves_a_pending_handler_that_runs_once(rig, write):
    tasks = write + THEN_FAIL
    assert rig.tasks(tasks, HANDLERS, load=BROKEN).end.exit_code is ExitCode.FAILED
    assert "owed by an earlier run" in rig.tasks(tasks, HANDLERS, check=True).of("reload").notes
    assert reloads(rig) == 0
    assert rig.tasks(tasks, HANDLERS).steps() == ["write: ok", "fail: skipped", "reload: changed"]
    rig.tasks(tasks, HANDLERS)
    assert reloads(rig) == 1


def test_an_interrupted_run_leaves_one_too(rig):
    def interrupt(event, interruption):
        if isinstance(event, TaskFinished):
            interruption.request()

    assert rig.tasks(BY_THE_MODULE, HANDLERS, watch=interrupt).end.exit_code is ExitCode.INTERRUPTED
    assert reloads(rig) == 0
    rig.tasks(BY_THE_MODULE, HANDLERS)
    assert reloads(rig) == 1


def test_a_handler_that_started_is_not_pending_even_if_it_failed(rig):
    first = rig.tasks(BY_THE_MODULE, HANDLERS, load={"extra": ["then=false"]})
    assert first.steps() == ["write: changed", "reload: failed"]
    assert rig.tasks(BY_THE_MODULE, HANDLERS).steps() == ["write: ok"]


@pytest.mark.parametrize("handler", ["debug: ", "ping: , when: false", "ping: , delegate_to: localhost"])
def test_a_handler_that_needs_no_call_to_its_node_is_cleared_too(rig, handler):
    handlers = f"handlers: [{{name: reload, {handler}}}]"
    rig.tasks(BY_THE_MODULE + THEN_FAIL, handlers, load=BROKEN)
    assert len(rig.tasks(BY_THE_MODULE, handlers).steps()) == 2
    assert rig.tasks(BY_THE_MODULE, handlers).steps() == ["write: ok"]


def test_another_play_does_not_run_the_pending_handler(rig):
    rig.tasks(BY_THE_MODULE + THEN_FAIL, f"name: one\n{HANDLERS}", load=BROKEN)
    rig.tasks(BY_THE_MODULE, f"name: two\n{HANDLERS}")
    assert reloads(rig) == 0
    rig.tasks(BY_THE_MODULE, f"name: one\n{HANDLERS}")
    assert reloads(rig) == 1


def test_a_dry_run_leaves_none(rig):
    dry = rig.tasks(BY_THE_MODULE + THEN_FAIL, HANDLERS, load=BROKEN, check=True)
    assert dry.steps() == ["write: changed", "fail: failed"]
    rig.write("scratch/conf", "a")
    assert rig.tasks(BY_THE_MODULE, HANDLERS).steps() == ["write: ok"]


def test_a_play_that_chooses_to_end_leaves_none(rig):
    rig.tasks(BY_THE_MODULE + "\n- meta: end_play", HANDLERS)
    assert rig.tasks(BY_THE_MODULE, HANDLERS).steps() == ["write: ok"]
    assert reloads(rig) == 0
