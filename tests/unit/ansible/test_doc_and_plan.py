"""What `kplay doc` and `kplay plan` say of Ansible's modules."""

import pytest

pytestmark = pytest.mark.oracle

GREET = '''
DOCUMENTATION = """
short_description: "Greets \\\\e[2J"
options:
  who: {description: Whom to greet with C(hello)., required: true, aliases: [name]}
  how: Not as Ansible has it.
"""
'''


def test_doc_describes_a_module_of_a_collection(offline):
    ran = offline("doc", "community.general.parted")
    assert ran.out.startswith("community.general.parted: Configure block device partitions\n"), ran
    assert "It is not kplay's own, and runs through Ansible" in ran.out
    assert "\n  device (str; required)\n" in ran.out
    assert "`label=msdos`" in ran.out and "O(label" not in ran.out


def test_doc_describes_a_roles_own_module_as_text(offline):
    offline.write("roles/hello/library/greet.py", GREET)
    offline.write("library/bare.sh", "#!/bin/sh\necho {}")
    ran = offline("doc", "greet")
    assert ran.out.startswith("ansible.legacy.greet: Greets \\x1b[2J\n"), ran
    assert "  who, name (str; required)\n      Whom to greet with `hello`.\n" in ran.out
    assert offline("doc", "bare").out.startswith("ansible.legacy.bare: It has no documentation.\n")


def test_plan_says_which_tasks_run_through_ansible(offline):
    tasks = "[{name: one, git: {repo: a}}, {name: two, ansible.builtin.ping: }]"
    offline.write("play.yml", f"- {{hosts: all, gather_facts: false, tasks: {tasks}}}")
    rows = [line.partition("─ ")[2] for line in offline("plan", "play.yml").out.splitlines()[2:4]]
    assert rows == ["one (through Ansible)  [ansible.builtin.git]", "two  [ping]"]
