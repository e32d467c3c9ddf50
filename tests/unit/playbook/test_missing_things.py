import pytest

from runner.fleet.digest import digests
from runner.model.errors import KplayError
from runner.playbook.search import find_playbook

# The system refuses each of these names, rather than saying that there is no such file.
NAMES = {"long": "a" * 300, "long folder": "a" * 300 + "/b.yml", "no such user": "~no-such-user/b.yml"}
each_name = pytest.mark.parametrize("name", NAMES.values(), ids=NAMES)


@each_name
@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("hosts: all, tasks: [import_tasks: %s]", "no tasks file"),
        ("hosts: all, tasks: [import_role: {name: %s}]", "no role"),
        ("hosts: all, collections: [a.b], roles: [%s]", "no role"),
        ("import_playbook: %s", "no playbook"),
    ],
)
def test_an_impossible_name_is_not_found(rig, entry, message, name):
    with pytest.raises(KplayError, match=message):
        rig.load(f"- {{{entry % name}}}")


@each_name
@pytest.mark.parametrize(
    ("task", "message"), [("include_tasks: %s", "no tasks file"), ("include_role: {name: %s}", "no role")]
)
def test_nor_by_a_dynamic_include(rig, task, message, name):
    playbook = f"- {{hosts: all, gather_facts: false, tasks: [{task % name}]}}"
    assert message in rig.run(playbook).end.hosts["a"].reason
    project = rig.load(playbook, thorough=True)
    assert project.outlines() and digests(project)


@each_name
def test_nor_as_the_playbook(name):
    with pytest.raises(KplayError, match="no playbook"):
        find_playbook(name)


def test_a_syntax_check_lists_all_that_is_missing_beside_an_error(offline):
    playbook = """
        - hosts: all
          tasks:
            - no_module: {a: "{{ lookup('in_its_arguments') }}"}
            - debug: {msg: "{{ lookup('in_another_task') | a_filter }}"}
              vars: {a: "{{ lookup('in_vars') }}"}
            - {optional_module: , when: a}
    """
    ran = offline.play(playbook, "--syntax-check")
    said = "".join(line for line in ran.err.splitlines() if line.startswith(("error", "warning")))
    missing = ("no_module", "in_its_arguments", "in_another_task", "a_filter", "in_vars", "optional_module")
    assert (ran.code, [name for name in missing if name not in said]) == (1, []), ran
