import pytest

from runner.plan.job_per import JobPer
from runner.report import drawing


def tree(rig, play, **options):
    return list(drawing.tree(rig.load(f"- {{gather_facts: false, {play}}}", **options).outlines()))[1:]


@pytest.mark.parametrize(
    ("when", "drawn"),
    [
        ("[a or b, c]", "(a or b) and c"),
        ("[a if b else c, not d]", "(a if b else c) and not d"),
        ("[a or b]", "a or b"),
    ],
)
def test_conditions_keep_their_meaning(rig, when, drawn):
    assert tree(rig, f"hosts: all, tasks: [{{ping: , when: {when}}}]")[1].endswith(f"when {drawn}")


def test_a_job_that_starts_inside_a_block_keeps_neighbours_level(rig):
    block = "{block: [reboot: , ping: , debug: ], always: [fail: ]}"
    assert tree(rig, f"hosts: all, tasks: [{block}]")[3:] == [
        "└─ Job 2: all, after the reboot",
        "   ├─ ping  [ping]",
        "   ├─ debug  [debug]",
        "   ├─ always",
        "   │  └─ fail  [fail]",
        "   └─ run handlers",
    ]


@pytest.mark.parametrize(
    ("play", "jobs"),
    [
        ("hosts: localhost, tasks: [ping: ]", 0),
        ("hosts: [127.0.0.1], tasks: [include_tasks: more.yml]", 0),
        ("hosts: all, connection: local, tasks: [ping: ]", 0),
        ("hosts: all, tasks: [{ping: , delegate_to: localhost}, ping: ]", 1),
        ("hosts: localhost, tasks: [ping: , {ping: , delegate_to: worker}]", 1),
        ("hosts: 'localhost,all', tasks: [ping: ]", 1),
    ],
)
def test_work_on_this_machine_has_no_job(rig, play, jobs):
    rig.write("more.yml", "- ping:")
    assert sum("─ Job " in line for line in tree(rig, play, job_per=JobPer.TASK)) == jobs
