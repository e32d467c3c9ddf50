"""Plays, roles and tasks as loaded: immutable, with every inherited keyword already resolved.

A field typed Any holds what the author wrote, which may be a template.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from runner.agent.traits import NO_TRAITS, Traits
from runner.model.source import Position

Variables = Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class Keywords:
    """What a task inherits from its play, role and blocks. The tuples add up, outermost first."""

    when: tuple[Any, ...] = ()
    tags: tuple[Any, ...] = ()
    vars: tuple[Variables, ...] = ()
    environment: tuple[Any, ...] = ()
    module_defaults: tuple[Variables, ...] = ()
    collections: tuple[str, ...] = ()
    any_errors_fatal: Any = None
    become: Any = None
    become_user: Any = None
    check_mode: Any = None
    connection: Any = None
    delegate_facts: Any = None
    delegate_to: Any = None
    diff: Any = None
    ignore_errors: Any = None
    ignore_unreachable: Any = None
    no_log: Any = None
    notify: Any = None
    remote_user: Any = None
    run_once: Any = None
    throttle: Any = None
    timeout: Any = None


@dataclass(frozen=True, slots=True, eq=False)
class Role:
    """One use of a role. Its variables already include those of its dependencies and parents."""

    name: str
    path: Path
    collection: str | None = None
    defaults: Variables = field(default_factory=dict)
    vars: Variables = field(default_factory=dict)
    params: Variables = field(default_factory=dict)
    parents: tuple["Role", ...] = ()  # Nearest first.
    dependency: bool = False
    use: str = ""  # Equal for two uses with the same parameters.
    repeats: bool = False  # It runs even where the same use of it has run.

    @property
    def full_name(self) -> str:
        return f"{self.collection}.{self.name}" if self.collection else self.name

    @property
    def includers(self) -> list["Role"]:
        """The parents that brought it in with a task, and not as a dependency."""
        children = (self, *self.parents)
        return [parent for child, parent in zip(children, self.parents, strict=False) if not child.dependency]


@dataclass(frozen=True, slots=True)
class IncludeContext:
    """Where a list of tasks stands."""

    playbook_dir: Path
    keywords: Keywords = Keywords()
    role: Role | None = None
    folders: tuple[Path, ...] = ()  # Of this file, then of the files that brought it in.
    include_params: tuple[Variables, ...] = ()
    imports: tuple[Path, ...] = ()  # The chain of static imports, in which a repeat is a cycle.
    handlers: bool = False
    optional: bool = False  # Behind a dynamic include or a notification.


@dataclass(frozen=True, slots=True)
class Loop:
    terms: Any
    lookup: str | None = None  # "items" for `with_items`.
    loop_var: Any = "item"
    index_var: Any = None
    label: Any = None
    pause: Any = None
    extended: Any = None
    extended_allitems: Any = True
    break_when: tuple[Any, ...] = ()


@dataclass(frozen=True, slots=True, eq=False)
class Task:
    action: str  # As written.
    module: str | None  # kplay's name for it. None if kplay lacks it, or `action` is a template.
    args: Variables
    include_context: IncludeContext
    keywords: Keywords
    position: Position | None = None
    name: str | None = None
    bulk_args: tuple[Any, ...] = ()  # Templates that each give a mapping of further arguments.
    register: str | None = None
    loop: Loop | None = None
    changed_when: tuple[Any, ...] = ()
    failed_when: tuple[Any, ...] = ()
    until: tuple[Any, ...] = ()
    retries: Any = None
    delay: Any = 5
    async_limit: Any = None
    poll: Any = 15
    listen: tuple[str, ...] = ()
    traits: Traits = NO_TRAITS  # Those of `module`.

    @property
    def role(self) -> Role | None:
        return self.include_context.role

    @property
    def optional(self) -> bool:
        """Whether a host may well never run it."""
        return self.include_context.optional or bool(self.keywords.when)

    @property
    def title(self) -> str:
        return self.titled(self.name or self.action)

    def titled(self, name: str) -> str:
        if self.traits.includes == "role" and not self.name:
            return f"{name} : {self.args.get('name') or self.args.get('role')}"
        return f"{self.role.full_name} : {name}" if self.role else name


@dataclass(frozen=True, slots=True, eq=False)
class Block:
    body: tuple["Step", ...]
    rescue: tuple["Step", ...] = ()
    always: tuple["Step", ...] = ()
    name: str | None = None


@dataclass(frozen=True, slots=True, eq=False)
class RoleRun:
    role: Role
    body: tuple["Step", ...]
    dependencies: tuple["RoleRun", ...] = ()


Step = Task | Block | RoleRun


@dataclass(frozen=True, slots=True, eq=False)
class Fragment:
    """What a dynamic include brings into a running play."""

    steps: tuple[Step, ...]
    handlers: tuple[Task, ...] = ()
    public_roles: tuple[Role, ...] = ()


@dataclass(frozen=True, slots=True)
class Targets:
    hosts: str
    serial: tuple[str, ...] = ()
    names: tuple[str, ...] = ()  # If there are any, exactly these hosts, whatever groups share their names.


@dataclass(frozen=True, slots=True, eq=False)
class Play:
    name: str
    identity: str  # The same from run to run and from machine to machine.
    hosts: str  # As far as it is known without the inventory.
    targets: Callable[[Mapping[str, Sequence[str]]], Targets]  # Given its groups.
    directory: Path
    position: Position | None = None
    vars: Variables = field(default_factory=dict)
    vars_files: tuple[Any, ...] = ()
    vars_prompt: tuple[Variables, ...] = ()
    gather_facts: Task | None = None
    pre_tasks: tuple[Step, ...] = ()
    roles: tuple[RoleRun, ...] = ()
    tasks: tuple[Step, ...] = ()
    post_tasks: tuple[Step, ...] = ()
    handlers: tuple[Task, ...] = ()
    public_roles: tuple[Role, ...] = ()  # Those whose variables the whole play sees.
    serial: tuple[str, ...] = ()  # As far as it is known without the inventory.
    free: bool = False
    order: str = "inventory"
    max_fail_percentage: float | None = None
    force_handlers: bool = False

    @property
    def steps(self) -> tuple[Step, ...]:
        """In the order in which they run, without the handlers."""
        return self.pre_tasks + self.roles + self.tasks + self.post_tasks
