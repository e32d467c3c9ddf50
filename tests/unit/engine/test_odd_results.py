import pytest

from runner.model.events import Status


@pytest.mark.parametrize(
    ("task", "said"),
    [
        ("debug: {msg: '{{ 10 ** 5000 }}'}", "at most 4,300 digits"),
        ("debug: , loop: '{{ [{10 ** 5000: 1}] }}'", "at most 4,300 digits"),
        ("debug: {msg: '{{ {(1, 2): 3} }}'}", "key cannot be a list"),
        ("ping: , timeout: '{{ 10 ** 400 }}'", "`timeout` is out of range"),
        ("ping: , timeout: '{{ 10 ** 15 + 1 }}'", "`timeout` may be at most"),
    ],
)
def test_a_value_that_cannot_be_written_fails_its_task(rig, task, said):
    outcome = rig.tasks(f"\n- {{name: t, {task}}}").of("t")
    assert outcome.status is Status.FAILED
    assert said in outcome.message


def test_an_unreachable_host_counts_towards_max_fail_percentage(rig):
    ran = rig.tasks("\n- {name: t, ping: }", "serial: 2\nmax_fail_percentage: 30", nodes="abcd", dead="a")
    assert "1 of 2 hosts failed" in ran.end.halted
    assert [ran.steps(host) for host in "bcd"] == [["t: ok"], [], []]


def test_the_name_of_a_no_log_task_stays_as_written(rig):
    ran = rig.tasks("\n- {name: 'set {{ word }}', ping: , no_log: true}", "vars: {word: hunter2}")
    assert ran.steps() == ["set {{ word }}: ok"]
