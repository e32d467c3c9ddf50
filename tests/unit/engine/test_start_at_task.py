import pytest

from runner.model.errors import KplayError

THREE = "\n- {name: one, ping: }\n- {name: two, ping: }\n- {name: three, ping: }"
LEAVES_A_HANDLER = """
- hosts: all
  gather_facts: false
  handlers: [{name: restart, file: {path: "{{ dir }}/restarted", state: touch}}]
  tasks:
    - {name: Configure, command: "true", notify: restart}
    - {name: "Check {{ ansible_system }}", fail: }
"""


@pytest.mark.parametrize("play", ["strategy: free", "serial: 1", "strategy: free\nserial: 2"])
def test_every_host_starts_there(rig, play):
    ran = rig.tasks(THREE, play, nodes="abc", start_at="two", verify=True)
    assert [ran.steps(host) for host in "abc"] == [["two: ok", "three: ok"] * 2] * 3


def test_a_host_of_a_later_play_runs_all_of_it(rig):
    plays = [
        f"- {{hosts: {host}, gather_facts: false, tasks: [{{name: x, debug: }}, {{name: {host}, debug: }}]}}"
        for host in "abc"
    ]
    ran = rig.run("\n".join(plays), nodes="abc", start_at="b")
    assert [ran.steps(host) for host in "abc"] == [[], ["b: ok"], ["x: ok", "c: ok"]]


@pytest.mark.parametrize("start", ["On b", "On {{ inventory_hostname }}"])
def test_a_name_matches_as_written_or_as_rendered_for_any_host(rig, start):
    tasks = "\n- {name: one, debug: }\n- {name: 'On {{ inventory_hostname }}', debug: }"
    ran = rig.tasks(tasks, "serial: 1", nodes="ab", start_at=start)
    assert [len(ran.steps(host)) for host in "ab"] == [1, 1]


def test_a_name_may_hold_a_fact(rig):
    tasks = "[{name: one, debug: }, {name: 'On {{ ansible_system }}', debug: }]"
    ran = rig.run(f"- {{hosts: all, gather_subset: min, tasks: {tasks}}}", start_at="On Linux")
    assert ran.steps() == ["Gathering Facts: ok", "On Linux: ok"]


@pytest.mark.parametrize(
    ("start", "said"), [("Confgure", "did you mean `Configure`"), ("Check Plan9", "no task `Check Plan9`")]
)
def test_a_mistyped_name_runs_no_pending_handler(rig, start, said):
    rig.run(LEAVES_A_HANDLER)
    with pytest.raises(KplayError, match=said):
        rig.run(LEAVES_A_HANDLER, start_at=start)
    assert not (rig.dir / "restarted").exists()
    rig.run(LEAVES_A_HANDLER.replace("fail: ", "debug: "), start_at="Check*")
    assert (rig.dir / "restarted").exists()


def test_a_mistyped_name_gathers_no_facts(rig):
    events = []
    with pytest.raises(KplayError, match="did you mean `Install`"):
        playbook = "- {hosts: all, tasks: [{name: Install, ping: }]}"
        rig.run(playbook, start_at="Instal", watch=lambda event, _: events.append(event))
    assert not events


def test_a_start_in_a_play_without_hosts_says_so(rig):
    playbook = "- {hosts: a, tasks: [{name: one, ping: }]}\n- {hosts: b, tasks: [{name: two, ping: }]}"
    with pytest.raises(KplayError, match="a play that has no selected host"):
        rig.run(playbook, nodes="ab", limit="b", start_at="one")
