"""Each project has its own modules, filters, tests and lookups."""

import asyncio
import subprocess
import sys
from collections import Counter
from types import SimpleNamespace

import pytest
from jinja2 import pass_context, pass_environment, pass_eval_context

from runner.agent.result import Result
from runner.agent.spec import Parameters
from runner.agent.traits import NO_TRAITS, Traits
from runner.inventory import Inventory
from runner.model.errors import LoadErrors
from runner.model.hosts import Node
from runner.model.secrets import Secrets
from runner.project.options import ProjectOptions
from runner.project.project import load_project
from runner.project.registry import Registry
from runner.template import Templar, UnknownPlugin
from runner.template.jinja_compiler import compile_template
from tests.unit.template.support import LocalBackend, authored

PLAYBOOK = """
- hosts: all
  gather_facts: false
  tasks:
    - acme.tools.greet:
      register: greeting
    - template: {src: mark.j2, dest: "{{ playbook_dir }}/marked"}
    - name: show
      debug:
        msg: "{{ [greeting.word, item, 'x' | mark, ['en', 'fr'] | select('spoken'), lookup('word')] }}"
      with_word: []
"""


def speaking(language, word):
    async def greet(params, context):
        return Result(word=word)

    registry = Registry()
    registry.add_action("acme.tools.greet", SimpleNamespace(Params=Parameters, run=greet))
    registry.filters.add("mark", lambda text: f"{text}-{language}")
    registry.tests.add("spoken", lambda value: value == language)
    registry.lookups.add("word", lambda scope, terms: [word])
    return registry


def load(rig, registry=None):
    rig.write("mark.j2", "{{ 'file' | mark }}")
    return load_project(ProjectOptions((str(rig.write("play.yml", PLAYBOOK)),)), Secrets(), registry=registry)


def render(registry, text):
    return Templar(LocalBackend(), registry).scope({}).render(authored(text))


def test_two_projects_in_one_process_run_one_playbook_each_with_its_own_plugins(rig):
    projects = {each: load(rig, speaking(*each)) for each in [("en", "hello"), ("fr", "salut")]}
    for (language, word), project in projects.items():
        inventory = Inventory(project.sources, [Node("a", "uid-a")])
        outcome = asyncio.run(rig.execute(project, inventory, [inventory.hosts["a"]]))
        assert project.warnings == []
        assert outcome.of("show").values["results"][0]["msg"] == [
            word,
            word,
            f"x-{language}",
            [language],
            word,
        ]
        assert (rig.folder / "marked").read_text() == f"file-{language}"


def test_a_project_lacks_what_another_has_added(rig):
    load(rig, speaking("en", "hello"))
    with pytest.raises(LoadErrors) as raised:
        load(rig)
    assert "no module `acme.tools.greet`" in str(raised.value)
    assert render(speaking("en", "hello"), "{{ ['mark' is filter, 'spoken' is test] }}") == [True, True]
    assert render(Registry(), "{{ ['mark' is filter, 'spoken' is test] }}") == [False, False]
    for text in ("{{ 1 | mark }}", "{{ 1 is spoken }}", "{{ lookup('word', errors='ignore') }}"):
        with pytest.raises(UnknownPlugin):
            render(Registry(), text)


def test_a_template_is_compiled_once_however_each_project_calls_its_filter():
    filters = {
        "plain": lambda value: value,
        "Environment": pass_environment(lambda first, value: type(first).__name__),
        "EvalContext": pass_eval_context(lambda first, value: type(first).__name__),
        "ScopedContext": pass_context(lambda first, value: type(first).__name__),
    }
    before = compile_template.cache_info().misses
    for expected, function in filters.items():
        registry = Registry()
        registry.filters.add("given", function)
        assert render(registry, "{{ ['plain' | given] + ['plain'] | map('given') }}") == [expected] * 2
    assert compile_template.cache_info().misses == before + 1


def test_a_hidden_filter_keeps_its_qualified_name():
    registry = Registry()
    registry.filters.add("basename", lambda path: "mine")
    assert render(registry, "{{ ['a/b' | basename, 'a/b' | ansible.builtin.basename] }}") == ["mine", "b"]


def test_a_copy_has_what_was_added_and_gives_nothing_back():
    registry = speaking("en", "hello")
    other = registry.copy()
    other.filters.add("more", str)
    other.add_action("more", SimpleNamespace(TRAITS=Traits(reboots=True)))
    assert other.resolve("acme.tools.greet") and "mark" in other.filters and other.traits("more").reboots
    assert "more" not in registry.filters and registry.traits("more") is NO_TRAITS


def test_every_alias_leads_to_the_one_module_that_declares_it():
    registry = Registry()
    assert max(Counter([*registry.names(), *registry.aliases()]).values()) == 1
    assert registry.aliases()
    for alias in registry.aliases():
        assert alias in registry.traits(registry.resolve(alias)).aliases


def test_traits_name_only_parameters_that_exist():
    registry = Registry()
    for name in registry.names():
        traits = registry.traits(name)
        named = {*traits.expressions, *traits.rendered_later, *traits.source_files}
        assert named <= registry.parameters(name).spellings().keys(), name


def test_finding_a_module_imports_few_others():
    code = """
import sys
from runner.project.registry import Registry
assert [Registry().resolve(name) for name in ("systemd_service", "nothing", "drain", "ansible.builtin.reboot")
    ] == ["systemd", None, "drain", "reboot"]
print(*sys.modules)
"""
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"runner.agent.modules.apt", "runner.template.filters", "aiohttp"} & set(loaded.split())
