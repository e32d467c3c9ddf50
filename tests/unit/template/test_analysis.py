import subprocess
import sys

import pytest

from runner.project.registry import Registry
from runner.template import Reads, UnknownPlugin, check_syntax, reads
from tests.unit.template.support import authored


def test_reads_names_from_values_keys_conditions_and_embedded_templates():
    value = authored({"{{ key }}": ["{{ a.b | default(c) }}", "plain", "{{ lookup('env', '{{ name }}') }}"]})
    found = reads([value, "{{ untrusted }}"], authored(["d is defined", "{{ e }}", True]))
    assert found == Reads(frozenset({"key", "a", "c", "name", "d", "e"}), opaque=False)


@pytest.mark.parametrize(
    "expression",
    ["hostvars.a", "vars[a]", "lookup('vars', a)", "q('ansible.builtin.template', 'a')", "lookup(a)", "1 +"],
)
def test_opaque_reads(expression):
    assert reads(None, authored([expression])).opaque


@pytest.mark.parametrize("tag", ["include 'a'", "extends 'a'", "import 'a' as b", "from 'a' import b"])
def test_another_file_may_read_any_variable(tag):
    assert reads(authored(f"{{% {tag} %}}")).opaque


def test_check_syntax_tells_what_is_lacking_from_what_is_wrong():
    value = [
        authored("{{ a | nope | map('nope2') | selectattr('x', 'nope3') | ansible.builtin.bool }}", 1),
        authored("{{ lookup('community.general.dig', a) is version(1) }}", 2),
        authored("{% if %}", 3),
    ]
    errors = check_syntax(Registry(), value, [authored("a ==", 4), authored("a is nope4", 5)])
    lacking = {
        (error.position.line, error.message.split("'")[1]) for error in errors if type(error) is UnknownPlugin
    }
    assert lacking == {(1, "nope"), (1, "nope2"), (1, "nope3"), (2, "community.general.dig"), (5, "nope4")}
    assert [error.position.line for error in errors if type(error) is not UnknownPlugin] == [3, 4]


def test_a_lookup_is_known_only_under_its_own_collections():
    assert "community.general.flattened" in Registry().lookups
    assert "someone.else.items" not in Registry().lookups


def test_heavy_libraries_load_only_when_used():
    code = "import sys, runner.template.lookups, runner.template.jinja_tests; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"netaddr", "yaml", "passlib", "jmespath", "asyncio", "ssl"} & set(loaded.split())
