"""`set_stats`, through the command."""

import json

PLAY = """
- hosts: all
  gather_facts: false
  tasks:
    - set_stats: {data: {count: 1, names: ["{{ inventory_hostname }}"], deep: {one: {a: 1}}}}
    - set_stats: {data: {count: text, deep: {one: {b: 2}}}}
    - set_stats: {data: {own: "{{ item }}"}, per_host: true, aggregate: false}
      loop: [1, 2]
    - {set_stats: {data: {token: hunter2}}, no_log: true}
    - set_stats: {data: {"not a name": 1}}
      ignore_errors: true
"""
RUN = {"count": 2, "names": ["a", "b"], "deep": {"one": {"a": 1, "b": 2}}, "token": "(hidden)"}


def test_stats_add_up_once_and_reach_the_recap_and_the_report(offline):
    offline.write("hosts.ini", "a ansible_connection=local\nb ansible_connection=local\n")
    ran = offline.play(PLAY, "-i", "hosts.ini", "--verify", "--report", "report.json")
    assert ran.recap["a"]["ignored"] == 1, ran
    assert ran.out.partition("CUSTOM STATS")[2].splitlines()[1:] == [
        'a: {"own": 2}',
        'b: {"own": 2}',
        f"RUN: {json.dumps(RUN, sort_keys=True)}",
    ]
    report = json.loads((offline.folder / "report.json").read_text())
    assert (report["run"]["stats"], report["hosts"]["b"]["stats"]) == (RUN, {"own": 2})
