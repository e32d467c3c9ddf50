"""Whichever sources set a variable, the highest in Ansible's order wins."""

import tempfile
from pathlib import Path

import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.rig import Rig

RISING = [
    *("role defaults", "group all", "host", "play", "vars_files", "role vars", "block", "task"),
    *("include_vars", "set_fact", "role params", "include params", "extra"),
]


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.integers(0, len(RISING) - 1), st.sets(st.sampled_from(RISING)))
def test_the_highest_source_wins(top, others):
    chosen = {RISING[top], *(others & set(RISING[:top]))}

    def at(source):
        return {"v": source} if source in chosen else {"other": 1}

    files = {
        "roles/r/defaults/main.yml": at("role defaults"),
        "group_vars/all.yml": at("group all"),
        "host_vars/a.yml": at("host"),
        "file.yml": at("vars_files"),
        "roles/r/vars/main.yml": at("role vars"),
        "roles/r/vars/more.yml": at("include_vars"),
        "roles/r/tasks/main.yml": [
            {"set_fact": at("set_fact")},
            {"include_vars": "more.yml"},
            {"include_tasks": "inner.yml", "vars": at("include params")},
        ],
        "roles/r/tasks/inner.yml": [
            {"vars": at("block"), "block": [{"debug": {"var": "v"}, "vars": at("task")}]}
        ],
    }
    play = {"hosts": "all", "gather_facts": False, "vars": at("play"), "vars_files": ["file.yml"]}
    with tempfile.TemporaryDirectory() as folder:
        rig = Rig(Path(folder))
        for name, content in files.items():
            rig.write(name, yaml.safe_dump(content))
        playbook = yaml.safe_dump([play | {"roles": [{"role": "r", **at("role params")}]}])
        ran = rig.run(playbook, load={"extra": [str(at("extra"))]})
    assert ran.results()[-1].outcome.values["v"] == RISING[top]
