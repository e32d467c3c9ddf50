"""In lockstep, a node predicts the tasks ahead of it. No result may differ for that."""

import pytest

from tests.support.rig import Rig

OWN = "{{ dir }}/{{ inventory_hostname }}"


@pytest.fixture
def rig(tmp_path):
    return Rig(tmp_path, pipelining=True)


def folders(count):
    return "".join(f"\n- {{name: f{n}, file: {{path: '{OWN}/{n}', state: directory}}}}" for n in range(count))


def test_fifty_tasks_take_one_round_trip_when_converged_or_in_a_dry_run(rig):
    dry = rig.tasks(folders(50), nodes="ab", check=True)
    assert dry.steps("b") == [f"f{n}: changed" for n in range(50)]
    assert len(dry.trips) == 2 and not list(rig.dir.iterdir())
    first = rig.tasks(folders(50), nodes="ab")
    assert first.steps("b") == dry.steps("b")
    assert len(first.trips) == 2 * 51
    again = rig.tasks(folders(50), nodes="ab")
    assert again.steps("b") == [f"f{n}: ok" for n in range(50)]
    assert len(again.trips) == 2


def test_a_host_that_changes_in_every_task_costs_the_others_little(rig):
    rig.tasks(folders(50), nodes="a")
    ran = rig.tasks(folders(50), nodes="ab")
    assert ran.steps("a") == [f"f{n}: ok" for n in range(50)]
    assert sum(map(len, ran.trips)) <= 6 * 50


@pytest.mark.parametrize(
    "change",
    [
        "{copy: {dest: '{{ dir }}/shared', content: x}, when: inventory_hostname == 'b'}",
        "{copy: {dest: '{{ dir }}/shared', content: x}, when: inventory_hostname == 'b', changed_when: no}",
        "{copy: {dest: '{{ dir }}/shared', content: x}, when: inventory_hostname == 'b', delegate_to: a}",
        "{command: 'touch {{ dir }}/shared', when: inventory_hostname == 'b', changed_when: false}",
        "{debug: {msg: \"{{ lookup('pipe', 'touch ' ~ dir ~ '/shared') }}\"}}",
    ],
)
def test_a_task_sees_what_another_host_did_before_it(rig, change):
    tasks = f"""
        - ping:
        - ping:
        - {change}
        - {{name: look, stat: {{path: '{{{{ dir }}}}/shared'}}}}
    """
    assert rig.tasks(tasks, nodes="ab").of("look", "a").values["stat"]["exists"]


def test_no_node_changes_anything_past_a_task_that_failed_on_another(rig):
    tasks = f"""
        - ping:
        - ping: {{data: "{{{{ 'crash' if inventory_hostname == 'b' else 'pong' }}}}"}}
        - file: {{path: '{OWN}', state: directory}}
    """
    ran = rig.tasks(tasks, "any_errors_fatal: true", nodes="ab")
    assert ran.steps("a") == ["ping: ok", "ping: ok"]
    assert not list(rig.dir.iterdir())


def test_a_command_is_never_sent_ahead(rig):
    ran = rig.tasks("\n- ping:\n- ping:\n- {name: run, command: 'true'}\n- ping:", nodes="ab")
    assert sorted(ran.trips) == [["ping"]] * 2 + [["ping", "ping"]] * 2 + [["run"]] * 2


@pytest.mark.parametrize(
    "where", ["", ", delegate_to: a, delegate_facts: true, when: inventory_hostname == 'b'"]
)
@pytest.mark.parametrize("change", ["set_fact: {colour: blue}", "include_vars: blue.yml"])
def test_a_task_sees_a_variable_that_was_set_after_it_was_predicted(rig, change, where):
    rig.write("blue.yml", "colour: blue")
    tasks = f"""
        - ping:
        - ping:
        - {{{change}{where}}}
        - {{name: look, ping: {{data: '{{{{ colour }}}}'}}}}
    """
    assert rig.tasks(tasks, "vars: {colour: red}", nodes="ab").of("look", "a").values["ping"] == "blue"


def test_a_predicted_task_sees_the_platform_of_a_node_that_the_prediction_reached(rig):
    rig.write("platform.j2", "{{ kplay_platform is defined }}")
    (rig.dir / "known").write_text("False")
    tasks = "\n- ping:\n- {name: look, template: {src: platform.j2, dest: '{{ dir }}/known'}}"
    assert rig.tasks(tasks, nodes="ab", check=True).steps("a") == ["ping: ok", "look: changed"]
