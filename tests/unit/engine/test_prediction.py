"""`--check`, `--verify` and `--fail-on-change`."""

from runner.model.events import ExitCode, Status

NEEDS_A_FILE = """
- {name: edit, lineinfile: {path: "{{ dir }}/conf", line: b}}
"""


def objections(ran):
    return {entry.task.name: entry.reason.split(";")[0] for entry in ran.end.unconverged}


def test_what_an_earlier_change_would_provide_is_predicted(rig):
    ran = rig.tasks('\n- {name: make, copy: {dest: "{{ dir }}/conf", content: a}}' + NEEDS_A_FILE, check=True)
    assert ran.steps() == ["make: changed", "edit: changed"]
    assert not list(rig.dir.iterdir())


def test_changed_when_judges_such_a_prediction_where_it_can(rig):
    ran = rig.tasks(
        """
        - {name: make, file: {path: "{{ dir }}/new", state: directory}}
        - {name: quiet, file: {path: "{{ dir }}/new/a", state: touch}, changed_when: false}
        - {name: open, file: {path: "{{ dir }}/new/b", state: touch}, register: r, changed_when: r.size > 0}
        """,
        check=True,
    )
    assert ran.steps() == ["make: changed", "quiet: ok", "open: changed"]


def test_what_nothing_would_provide_still_fails(rig):
    assert rig.tasks(NEEDS_A_FILE, check=True).steps() == ["edit: failed"]


def test_a_task_that_reads_a_skipped_result_cannot_be_predicted(rig):
    ran = rig.tasks(
        """
        - {name: ask, command: echo 1, register: answer}
        - {name: parse, set_fact: {first: "{{ answer.stdout_lines[0] }}"}}
        - {name: use, debug: {msg: "{{ first }}"}}
        - {name: judge, assert: {that: answer.stdout == '1'}}
        - {name: typo, debug: {msg: "{{ nswer }}"}}
        """,
        check=True,
    )
    assert [ran.of(task).notes for task in ("ask", "parse", "use", "judge")] == [["cannot predict"]] * 4
    assert ran.of("typo").status is Status.FAILED


def test_a_task_that_opts_out_of_check_mode_runs_and_is_flagged(rig):
    ran = rig.tasks('\n- {name: real, command: "touch {{ dir }}/x", check_mode: false}', check=True)
    assert ran.of("real").notes == ["ran for real"]
    assert (rig.dir / "x").exists()


def test_verify_names_what_would_change_again_and_unguarded_commands(rig):
    ran = rig.tasks(
        """
        - {name: settles, copy: {dest: "{{ dir }}/a", content: a}, notify: handler}
        - {name: never settles, file: {path: "{{ dir }}/b", state: touch}, notify: handler}
        - {name: unguarded, command: "true"}
        - {name: guarded, command: "touch {{ dir }}/c", args: {creates: "{{ dir }}/c"}}
        - {name: only looks, command: "true", changed_when: false}
        """,
        'handlers: [{name: handler, command: "true"}]',
        verify=True,
    )
    assert objections(ran) == {
        "never settles": "would change again",
        "unguarded": "changed, and has no guard to predict it by",
    }
    assert ran.end.exit_code is ExitCode.NOT_CONVERGED
    assert ran.end.hosts["a"].tally.ok == 6  # The second pass is not counted.


def test_verify_passes_a_play_that_settles(rig):
    assert rig.tasks('\n- copy: {dest: "{{ dir }}/a", content: a}', verify=True).end.exit_code is ExitCode.OK


def test_fail_on_change_tells_drift_from_none(rig):
    task = '\n- copy: {dest: "{{ dir }}/a", content: a}'
    assert rig.tasks(task, check=True, fail_on_change=True).end.exit_code is ExitCode.NOT_CONVERGED
    rig.tasks(task)
    assert rig.tasks(task, check=True, fail_on_change=True).end.exit_code is ExitCode.OK
