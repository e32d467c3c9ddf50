"""A name never stands for kplay's module or plugin where Ansible would use another."""

import pytest

from runner.fleet.digest import digests
from runner.model.errors import KplayError
from runner.project.registry import Registry

FILTER = "class FilterModule:\n    def filters(self):\n        return %s\n"


def play(tasks):
    return f"- hosts: all\n  gather_facts: false\n  tasks: [{tasks}]"


@pytest.mark.parametrize(
    "file", ["library/ping.py", "library/net/ping.sh", "action_plugins/ping.py", "roles/r/library/ping.py"]
)
@pytest.mark.parametrize("name", ["ping", "ansible.legacy.ping"])
def test_a_projects_own_module_is_refused(rig, file, name):
    rig.write(file, "")
    rig.write("roles/r/tasks/main.yml", "- debug:")
    later_role = "\n- {hosts: all, roles: [r]}"
    with pytest.raises(KplayError, match=f"brings its own module `ping` in .*{file}"):
        rig.load(play(f"{name}: ") + later_role)
    assert not rig.load(play("ansible.builtin.ping: ") + later_role).warnings


def test_so_is_one_on_the_configured_path(rig, monkeypatch):
    monkeypatch.setenv("ANSIBLE_LIBRARY", str(rig.write("elsewhere/setup.py", "").parent))
    with pytest.raises(KplayError, match="brings its own module `setup`"):
        rig.load("- hosts: all")


@pytest.mark.parametrize(
    "task", ["{ping: , when: true}", "action: \"{{ 'ping' }}\"", "include_tasks: more.yml"]
)
def test_a_node_that_reaches_it_fails(rig, task):
    rig.write("library/ping.py", "")
    rig.write("more.yml", "- ping:")
    assert "module `ping`" in rig.run(play(task)).end.hosts["a"].reason


@pytest.mark.parametrize(
    ("file", "code", "use"),
    [
        ("filter_plugins/any.py", FILTER % "{'upper': str.lower}", "'a' | %supper"),
        ("filter_plugins/any.py", FILTER % "dict(upper=str.lower)", "['a'] | map('%supper')"),
        ("filter_plugins/any.py", "ALL = {'upper': str.lower}\n" + FILTER % "ALL", "'a'|%supper"),
        ("test_plugins/any.py", "def tests(self): return {'match': max}", "'a' is not %smatch('a')"),
        ("lookup_plugins/env.py", "", "lookup('%senv', 'HOME')"),
    ],
)
def test_without_ansible_a_plugin_that_replaces_kplays_fails_where_it_is_used(rig, file, code, use):
    rig.write(file, code)
    task = 'debug: {msg: "{{ %s }}"}'
    (warning,) = rig.load(play(task % use % "")).warnings
    assert file in warning.message
    assert file in rig.run(play(task % use % "")).end.hosts["a"].reason
    assert not rig.load(play(task % use % "ansible.builtin.")).warnings


def test_a_use_in_a_roles_template_counts(rig):
    rig.write("roles/r/filter_plugins/any.py", FILTER % "{'to_json': repr, 'home_made': repr}")
    rig.write("roles/r/tasks/main.yml", "- template: {src: a.conf, dest: '{{ playbook_dir }}/a'}")
    rig.write("roles/r/templates/a.conf", "{{ 1 | to_json }}")
    ran = rig.run("- {hosts: all, gather_facts: false, roles: [r]}")
    assert "own filter 'to_json'" in ran.end.hosts["a"].reason


def test_a_role_that_only_the_run_can_name_is_checked_for_every_node(rig):
    rig.write("roles/r/filter_plugins/any.py", FILTER % "{'upper': str.lower}")
    rig.write("roles/r/tasks/main.yml", "- debug: {msg: \"{{ 'a' | upper }}\"}")
    ran = rig.run(play("include_role: {name: \"{{ 'r' }}\"}"), nodes="ab")
    assert ["own filter 'upper'" in host.reason for host in ran.end.hosts.values()] == [True, True]


def test_a_role_that_only_might_be_included_replaces_nothing(rig):
    rig.write("roles/r/library/ping.py", "")
    rig.write("roles/r/tasks/main.yml", "- debug:")
    project = rig.load(play("include_role: {name: '{{ any }}'}"))
    digests(project)
    assert project.registry.resolve("ping") == "ping"


def test_a_short_name_that_a_listed_collection_has_is_refused(rig):
    rig.write("collections/ansible_collections/my/own/plugins/modules/ping.py", "")
    with pytest.raises(KplayError, match=r"`ping` here is `my\.own\.ping`"):
        rig.load("- {hosts: all, collections: [my.own], tasks: [ping: ]}")
    assert not rig.load("- {hosts: all, collections: [ansible.builtin, my.own], tasks: [ping: ]}").warnings


def test_a_module_under_the_wrong_collection_is_refused(rig):
    with pytest.raises(KplayError, match=r"no module `community\.crypto\.copy`") as refusal:
        rig.load(play("community.crypto.copy: {src: a, dest: b}"))
    assert "`ansible.builtin.copy`" in refusal.value.errors[0].remedy
    assert {Registry().resolve(f"kplay.builtin.{name}") for name in Registry().names()} == {
        *Registry().names()
    }
