"""What kplay adds around Ansible's filters, tests and lookups. tests/oracle compares their results."""

import pytest

from runner.playbook import vault
from runner.project.plugin_use import ansible_plugins_of

pytestmark = pytest.mark.oracle

LOOKUP = """
import os, time
from ansible.plugins.lookup import LookupBase
from ansible.template import trust_as_template

class LookupModule(LookupBase):
    def run(self, terms, variables=None, **options):
        %s
"""
ONE_FILTER = "class FilterModule:\n  def filters(self): return {%s}"
REGISTERING = (
    """
try:
    from ansible.module_utils.secrets import register_secret
except ImportError:
    register_secret = lambda text: "before 2.22"
"""
    + ONE_FILTER % "'registered': lambda text: register_secret(f'{text}-otter-22')"
)


def test_a_plugin_cannot_make_a_template_of_a_nodes_text(rig):
    trusting = "return [self._templar.template(trust_as_template(f'<{text}>')) for text in %s]"
    rig.write("lookup_plugins/trusting.py", LOOKUP % trusting % "[terms[0], variables['said']['stdout']]")
    ran = rig.tasks(r"""
        - {command: printf '\173\173 6 * 7 \175\175', register: said}
        - {command: printf 'range(2) | list', register: bare}
        - {name: template, debug: {msg: "{{ query('trusting', said.stdout) }}"}}
        - {name: expression, debug: {msg: "{{ query('community.general.dependent', {'a': bare.stdout}) }}"}}
    """)
    assert ran.of("template").values["msg"] == ["<{{ 6 * 7 }}>"] * 2
    assert "untrusted" in ran.of("expression").message


def test_other_hosts_go_on_while_a_plugin_waits_and_its_timeout_ends_it(rig):
    rig.write(
        "lookup_plugins/until.py",
        LOOKUP % "while not os.path.exists(terms[0]): time.sleep(0.01)\n        return [1]",
    )
    ran = rig.run(
        """
        - hosts: all
          gather_facts: false
          strategy: free
          tasks:
            - {debug: {msg: "{{ q('until', playbook_dir ~ '/go') }}"}, when: inventory_hostname == 'a'}
            - {file: {path: "{{ playbook_dir }}/go", state: touch}, when: inventory_hostname == 'b'}
            - {debug: {msg: "{{ q('until', '/never') }}"}, timeout: 1, when: inventory_hostname == 'a'}
        """,
        nodes="ab",
    )
    assert "1 second" in ran.end.hosts["a"].reason
    assert [host.tally.ok for host in ran.end.hosts.values()] == [1, 1]


def test_a_filter_sees_what_an_earlier_local_task_wrote(offline):
    offline.write("filter_plugins/mine.py", ONE_FILTER % "'read': lambda path: open(path).read()")
    offline.write("first", "old")
    ran = offline.play("""
        - hosts: localhost
          gather_facts: false
          tasks:
            - copy: {dest: first, content: new}
            - copy: {dest: second, content: "{{ 'first' | read }}"}
    """)
    assert (offline.folder / "second").read_text() == "new", ran


def test_what_a_plugin_reads_from_a_vault_or_registers_is_masked(offline):
    offline.write("password", "opensesame")
    offline.write("sealed.yml", vault.encrypt(b"word: amber-falcon-11", "opensesame"))
    offline.write(
        "lookup_plugins/opened.py", LOOKUP % "return [self._loader.load_from_file(terms[0])['word']]"
    )
    offline.write("filter_plugins/mine.py", REGISTERING)
    ran = offline.play(
        """
        - hosts: localhost
          gather_facts: false
          tasks:
            - copy: {dest: out, content: "{{ lookup('opened', 'sealed.yml') }} {{ 'birch' | registered }}"}
        """,
        *("--diff", "--vault-password-file", "password"),
    )
    written = (offline.folder / "out").read_text()
    assert written in ("amber-falcon-11 birch-otter-22", "amber-falcon-11 before 2.22")
    assert "********" in ran.out and "falcon" not in ran.text and "otter" not in ran.text


def test_a_strict_syntax_check_resolves_each_name(offline):
    offline.write("filter_plugins/mine.py", ONE_FILTER % "'mine': max")
    offline.write("templates/a.j2", "{{ 1 | mine | community.general.to_days }}")
    playbook = '- {hosts: all, tasks: [{debug: , with_community.general.dependent: [], when: "%s"}]}'
    assert offline.play(playbook % "1 is ansible.utils.resolvable", "--syntax-check", "--strict").code == 0
    offline.write("filter_plugins/broken.py", "import no_such_library\n" + ONE_FILTER % "'broken': max")
    lacking = "1 | broken | mines | no.such.one | community.general.nothing | gcp_kms_nothing"
    ran = offline.play(playbook % lacking, "--syntax-check", "--strict")
    assert ran.code == 1
    for said in (
        "own filter 'broken' in",
        "No module named 'no_such_library'",
        "did you mean `mine`",
        "`ansible-galaxy collection install no.such`",
        "`ansible-doc -t filter -l community.general`",
    ):
        assert said in ran.text


def test_no_name_or_option_leads_the_k8s_lookup_to_another_cluster(rig):
    lookups = rig.load("- hosts: all").registry.lookups
    assert lookups.counterpart("k8s") is lookups.counterpart("kubernetes.core.k8s") is None
    assert lookups.counterpart("env").name == "ansible.builtin.env"


def test_the_plugins_that_a_project_uses_are_listed(rig):
    rig.write("roles/r/filter_plugins/mine.py", ONE_FILTER % "'upper': max, 'unused': min")
    rig.write(
        "roles/r/tasks/main.yml", "- {template: {src: a.conf, dest: /a}, when: 1 is ansible.utils.resolvable}"
    )
    rig.write("roles/r/templates/a.conf", "{{ 1 | upper | lower }}")
    rig.write("group_vars/all.yml", "a: \"{{ q('community.general.random_pet') }}\"")
    rig.write(
        "vars_plugins/more.py",
        "from ansible.plugins.vars import BaseVarsPlugin as B\nclass VarsModule(B): pass",
    )
    used = ansible_plugins_of(rig.load("- {hosts: all, roles: [r]}"))
    assert [(each.kind, each.path.name, each.collection) for each in used] == [
        ("filter", "mine.py", None),
        ("lookup", "random_pet.py", "community.general"),
        ("test", "resolvable.py", "ansible.utils"),
        ("vars", "more.py", None),
    ]
