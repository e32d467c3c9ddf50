import pytest

from runner.plan.selection import TagSelection
from runner.project.unknown_tags import tag_warnings

TAGGED = "{ping: , tags: [packages]}"


@pytest.mark.parametrize(
    ("task", "word", "expected"),
    [
        ("ping: ", "pakages", "no task has the tag `pakages`; did you mean `packages`?"),
        ("ping: ", "zzz", "no task has the tag `zzz`"),
        ("ping: ", "alwys", "no task has the tag `alwys`; did you mean `always`?"),
        ("ping: ", "untagged", None),
        ("include_tasks: on-Debian.yml", "inner", None),
        ("include_tasks: 'on-{{ ansible_os_family }}.yml'", "inner", None),
        ("include_tasks: 'on-{{ family }}.yml'", "iner", "no task has the tag `iner`; did you mean `inner`?"),
        ("include_tasks: '{{ unknown }}'", "inner", None),
        ("include_role: {name: r}", "in_role", None),
        ("include_role: {name: r, apply: {tags: applied}}", "applied", None),
        ("include_role: {name: '{{ unknown }}'}", "zzz", None),
        ("{ping: , tags: '{{ known }}', vars: {known: [web, db]}}", "db", None),
        ("{ping: , tags: '{{ given }}', vars: {given: web}}", "by_flag", None),
        ("{ping: , tags: 'packages-{{ unknown }}'}", "packages-x", None),
        ("{ping: , tags: '{{ unknown }}'}", "zzz", None),
        (
            "{ping: , tags: '{{ unknown }}'}",
            "pakages",
            "no task that is known before the run has the tag `pakages`; did you mean `packages`?",
        ),
    ],
)
def test_a_word_that_no_task_has(rig, task, word, expected):
    rig.write("on-Debian.yml", "- {ping: , tags: inner}")
    rig.write("roles/r/tasks/main.yml", "- {ping: , tags: in_role}")
    project = rig.load(f"- {{hosts: all, tasks: [{TAGGED}, {task}]}}", extra=["given=by_flag"])
    warnings = tag_warnings(project, TagSelection(frozenset({word, "packages"})))
    assert [each.message for each in warnings] == ([f"--tags: {expected}"] if expected else [])


@pytest.mark.parametrize(
    "flags", [["--tags"], ["--skip-tags"], ["--list-tasks", "-t"], ["--syntax-check", "-t"]]
)
def test_the_command_warns_and_goes_on(offline, flags):
    ran = offline.play(f"- {{hosts: localhost, gather_facts: false, tasks: [{TAGGED}]}}", *flags, "pakages")
    assert ran.code == 0 and "did you mean `packages`?" in ran.text, ran
