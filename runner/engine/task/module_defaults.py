"""Which entries of `module_defaults` apply to a task."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from runner.ansible.errors import NoAnsible
from runner.model.tasks import Task
from runner.project.registry import Registry


def defaults_for(task: Task, module: str, registry: Registry) -> Iterator[Any]:
    """As written, the weakest first. An inner entry replaces an outer one for the same module or group."""
    entries = [
        (str(name), values) for layer in task.keywords.module_defaults for name, values in layer.items()
    ]
    groups = {_full_group_name(name): values for name, values in entries if name.startswith("group/")}
    meant = _either_spelling(module, registry)
    for group, values in groups.items():
        with suppress(NoAnsible):
            if meant in (_either_spelling(member, registry) for member in registry.ansible.group(group)):
                yield values
    is_own = meant in registry.names()  # Then Ansible need not start, to say that a name is another's.
    for name, values in reversed(entries):
        if not name.startswith("group/") and meant == (
            registry.resolve(name) if is_own else registry.find(name, task.keywords.collections)
        ):
            yield values
            return


def _full_group_name(written: str) -> str:
    name = written.removeprefix("group/")
    return name if name.count(".") >= 2 else f"ansible.builtin.{name}"


def _either_spelling(module: str, registry: Registry) -> str:
    """kplay's module and Ansible's of the same name share their defaults."""
    return module if module in registry.names() else registry.resolve(module) or module
