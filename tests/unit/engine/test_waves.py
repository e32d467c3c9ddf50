"""`--serial`, `--wave-by` and `--wave-pause`, and the place of the controller's own node."""

from dataclasses import replace

import pytest

from runner.inventory import Inventory
from runner.model.errors import ClusterError, KplayError
from runner.model.events import ExitCode, PlayStarted, Progress
from runner.model.hosts import Node
from runner.model.rollout import Rollout

READY = {"Ready": {"status": "True"}}
NODES = [
    Node(name, name, {"zone": zone} if zone else {}, conditions=READY)
    for name, zone in {"a": "west", "b": "east", "c": None, "d": "east", "e": "west"}.items()
]
PLAYS = """
    - {name: first, hosts: localhost, gather_facts: false, tasks: [debug: ]}
    - name: one
      hosts: all
      gather_facts: false
      tasks: [{debug: , failed_when: "inventory_hostname == bad | default('')"}]
    - {name: between, hosts: localhost, gather_facts: false, tasks: [debug: ]}
    - {name: two, hosts: "a,b,e", serial: 1, gather_facts: false, tasks: [debug: ]}
    - {name: last, hosts: localhost, gather_facts: false, tasks: [debug: ]}
"""
ONE_PLAY = "- {name: one, hosts: all, serial: 4, gather_facts: false, tasks: [debug: ]}"
BRIEFLY = 0.01


class Listing:
    """A cluster that only lists nodes."""

    def __init__(self, down=(), error=None):
        self._down, self._error = down, error

    async def nodes(self):
        if self._error:
            raise self._error
        return [replace(node, conditions={}) if node.name in self._down else node for node in NODES]


def run(rig, playbook, bad="", watch=None, check=False, **rollout):
    rig.cluster = rig.cluster or Listing()
    options = {"load": {"extra": [f"bad={bad}"]}, "watch": watch, "check": check}
    return rig.run(playbook, NODES, [*"abcde", "localhost"], rollout=Rollout(**rollout), **options)


def order(outcome):
    def told(event):
        if isinstance(event, PlayStarted):
            return event.name if event.hosts == ["localhost"] else f"{event.name}:{''.join(event.hosts)}"
        return "pause" if isinstance(event, Progress) else None

    return " ".join(filter(None, map(told, outcome.events)))


def unfinished(outcome):
    return [name for name, summary in outcome.end.hosts.items() if summary.status is None]


def test_each_wave_goes_through_all_the_plays(rig):
    outcome = run(rig, PLAYS, wave_by="zone", wave_pause=BRIEFLY)
    assert order(outcome) == (
        "first one:bd between two:b pause one:ae between two:a two:e pause one:c between last"
    )
    assert outcome.end.exit_code == ExitCode.OK and not unfinished(outcome)
    assert outcome.warnings == ["these nodes have no label `zone`, and make a wave of their own: c"]


def test_one_failed_node_stops_the_waves_after_its_own(rig):
    outcome = run(rig, PLAYS, bad="d", wave_by="zone", wave_pause=3600)
    assert order(outcome) == "first one:bd between two:b"
    assert outcome.end.halted == "the wave zone=east failed on d"
    assert outcome.end.exit_code == ExitCode.FAILED
    assert unfinished(outcome) == ["a", "c", "e", "localhost"]


def test_a_label_that_no_node_has_is_refused(rig):
    with pytest.raises(KplayError, match=r"no node has the label `zome`.*zone"):
        run(rig, PLAYS, wave_by="zome")


def test_serial_overrides_the_play_and_a_pause_follows_each_batch_but_the_last(rig):
    assert (
        order(run(rig, ONE_PLAY, serial=("1", "40%"), wave_pause=BRIEFLY))
        == "one:a pause one:bc pause one:de"
    )
    assert order(run(rig, ONE_PLAY, check=True, wave_pause=3600)) == "one:abcd one:e"


@pytest.mark.parametrize("waves", [{"wave_by": "zone"}, {"serial": ("2",)}])
@pytest.mark.parametrize("cluster", [Listing(down="b"), Listing(error=ClusterError("no answer"))])
def test_a_node_that_does_not_stay_ready_through_the_pause_halts_the_run(rig, waves, cluster):
    rig.cluster = cluster
    outcome = run(rig, ONE_PLAY, wave_pause=BRIEFLY, **waves)
    assert order(outcome).split()[1:] == ["pause"]
    assert outcome.end.hosts["b"].status == "unreachable" and len(unfinished(outcome)) == 3
    assert outcome.end.exit_code == ExitCode.UNREACHABLE and "after the wave's pause" in outcome.end.halted


def test_the_nodes_and_waves_that_were_deferred_longest_go_first(rig):
    assert order(run(rig, ONE_PLAY, serial=("2",), deferred_since={"e": 1, "c": 2})) == "one:ec one:ab one:d"
    by_zone = {"serial": ("1",), "wave_by": "zone"}
    assert order(run(rig, ONE_PLAY, deferred_since={"e": 1}, **by_zone)) == "one:e one:a one:b one:d one:c"
    all_at_once = dict.fromkeys("abcde", 1)
    assert order(run(rig, ONE_PLAY, deferred_since=all_at_once, **by_zone)) == "one:b one:d one:a one:e one:c"


def test_an_interruption_ends_the_pause(rig):
    def watch(event, interruption):
        if isinstance(event, Progress):
            interruption.request()

    outcome = run(rig, ONE_PLAY, watch=watch, wave_by="zone", wave_pause=3600)
    assert outcome.end.exit_code == ExitCode.INTERRUPTED and unfinished(outcome) == ["a", "c", "e"]


def test_a_host_that_the_first_play_adds_joins_its_wave(rig):
    playbook = """
        - {name: first, hosts: localhost, gather_facts: false, tasks: [add_host: {name: a, groups: picked}]}
        - {name: one, hosts: "picked,b", gather_facts: false, tasks: [debug: ]}
    """
    assert order(run(rig, playbook, wave_by="zone")) == "first one:b one:a"


def test_a_group_that_a_wave_fills_gets_its_play_in_that_wave(rig):
    playbook = """
        - {name: one, hosts: "a,b,d", gather_facts: false, tasks: [group_by: {key: seen}]}
        - {name: two, hosts: "seen:!d", gather_facts: false, tasks: [debug: ]}
    """
    assert order(run(rig, playbook, wave_by="zone")) == "one:bd two:b one:a two:a"


def test_more_waves_do_not_match_the_hosts_more_often(rig, monkeypatch):
    patterns, match = [], Inventory.match
    monkeypatch.setattr(Inventory, "match", lambda self, text: patterns.append(text) or match(self, text))

    def matches_with(count):
        patterns.clear()
        nodes = [Node(f"n{number}", f"n{number}", {"rack": str(number)}) for number in range(count)]
        outcome = rig.run(ONE_PLAY, nodes, [node.name for node in nodes], rollout=Rollout(wave_by="rack"))
        assert len(order(outcome).split()) == count
        return len(patterns)

    assert matches_with(2) == matches_with(9) > 0


def test_the_controllers_own_node_is_deferred_after_the_rest_of_its_zone(rig):
    outcome = run(rig, ONE_PLAY, wave_by="zone", wave_pause=BRIEFLY, own_node="b", leaves_own_node=True)
    assert order(outcome) == "one:ae pause one:c pause one:d pause"
    own = outcome.end.hosts["b"]
    assert (own.status, own.deferred_until, outcome.end.exit_code) == ("deferred", None, ExitCode.DEFERRED)


@pytest.mark.parametrize(
    "first, reboots, status",
    [("false", "false", "ok"), ("false", "true", "deferred"), ("true", "true", "failed")],
)
def test_a_controller_that_cannot_move_does_its_node_last_and_as_far_as_it_can(
    rig, monkeypatch, first, reboots, status
):
    monkeypatch.setenv("KPLAY_OWN_NODE", "b")
    playbook = f"""
        - name: one
          hosts: all
          gather_facts: false
          tasks:
            - {{debug: , changed_when: {first}}}
            - {{reboot: , when: inventory_hostname == 'b' and {reboots}}}
            - {{name: after, debug: }}
    """
    outcome = run(rig, playbook, own_node="b")
    assert order(outcome) == "one:acde one:b" and outcome.end.hosts["b"].status == status
    assert ("after: ok" in outcome.steps("b")) == (status == "ok")
