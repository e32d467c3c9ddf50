"""Reads lists of tasks, following blocks, imports and roles."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from runner.agent.result import Failure
from runner.config import AnsibleConfig
from runner.model.errors import KplayError, TemplateError, near_miss
from runner.model.source import Position, derived, is_template, position_of
from runner.model.tasks import Block, IncludeContext, Role, RoleRun, Step, Task, Variables
from runner.playbook import keywords
from runner.playbook.files import Files
from runner.playbook.imports import check_import
from runner.playbook.invocation import Modules
from runner.playbook.keywords import expect, inherit, refuse_unknown
from runner.playbook.problems import Problems
from runner.playbook.roles import RoleReader, RoleUse
from runner.playbook.search import RoleSearch
from runner.playbook.task import read_task

MAX_TASKS = 20_000


@dataclass(frozen=True)
class LoaderContext:
    """What loading needs from outside."""

    config: AnsibleConfig
    files: Files
    modules: Modules
    roles: RoleSearch
    render: Callable[[Any, Variables], Any]
    extra_vars: Variables


class StepReader:
    """Reads the steps of a play or a dynamic include, and gathers the handlers and roles on the way."""

    def __init__(self, loader: LoaderContext, problems: Problems, play_vars: Variables) -> None:
        self.loader = loader
        self.problems = problems
        self.handlers: list[Task] = []
        self.public_roles: list[Role] = []
        self._roles = RoleReader(loader.files, loader.roles, self.render)
        self._play_vars = play_vars
        self._count = 0

    def steps(self, entries: Any, around: IncludeContext, what: str = "a list of tasks") -> tuple[Step, ...]:
        found: list[Step] = []
        with self.problems.collecting():
            for entry in expect(list, entries, what):
                self._count += 1
                if self._count > MAX_TASKS:
                    remedy = "Split the play, or look for imports that multiply each other."
                    raise KplayError(f"a play may have at most {MAX_TASKS:,} tasks", remedy)
                with self.problems.collecting():
                    found += self._step(entry, around, entries)
        return tuple(found)

    def _steps_in(self, path: Path, around: IncludeContext, asked_at: Position | None) -> tuple[Step, ...]:
        check_import(path, around.imports, asked_at)
        inside = replace(around, folders=(path.parent, *around.folders), imports=(*around.imports, path))
        return self.steps(self.loader.files.load_yaml(path), inside, f"the tasks in {path.name}")

    def role_entry(self, entry: Any, around: IncludeContext, *, of: RoleUse | None = None) -> RoleRun:
        """An entry of a play's `roles`, or of the `dependencies` of another role."""
        use, inside = self._roles.read_entry(entry, around, of)
        return self._role(
            use if of else replace(use, public=not self.loader.config.private_role_vars), inside
        )

    def read_handlers(self, steps: Sequence[Step]) -> Iterator[Task]:
        remedy = "Put it in a tasks file, and make the handler an `include_tasks` of that file."
        for step in steps:
            if isinstance(step, Task) and step.traits.includes != "role":
                yield step
            elif isinstance(step, Block):
                yield from self.read_handlers(step.body)
                if unreached := next(tasks_of(step.rescue + step.always), None):
                    message = "among handlers, `rescue` and `always` never run, in Ansible or in kplay"
                    self.problems.add(KplayError(message, remedy, unreached.position), fatal=False)
            else:
                first = next(tasks_of([step]), None)
                message = "a handler cannot be a role"
                self.problems.add(KplayError(message, remedy, first.position if first else None))

    def render(self, value: Any, around: IncludeContext) -> Any:
        """Render a value that is needed before there is any host."""
        if not _has_template(value):
            return value
        roles = [*self.public_roles, *([around.role] if around.role else [])]
        layers = [*(role.defaults for role in roles), self._play_vars, *(role.vars for role in roles)]
        layers += [*around.keywords.vars, around.role.params if around.role else {}, *around.include_params]
        layers += [self.loader.extra_vars, {"playbook_dir": str(around.playbook_dir)}]
        if around.role:
            layers.append({"role_path": str(around.role.path), "role_name": around.role.name})
        try:
            return self.loader.render(value, self.loader.files.merged(*layers))
        except TemplateError as error:
            error.remedy = (
                "This is read before any host is known, so facts and inventory variables are not there. "
                "Use a play variable or -e, or `include_tasks` or `include_role` in place of an import."
            )
            raise

    def _step(self, entry: Any, around: IncludeContext, near: object) -> Sequence[Step]:
        if not isinstance(entry, dict):
            remedy = "Write a task as a mapping, such as `- command: date`."
            raise KplayError("this is not a task", remedy, position_of(entry, near))
        if entry.keys() & {"block", "rescue", "always"}:
            return [self._block(entry, around)]
        task = read_task(entry, around, self.loader.modules, self.problems)
        if task.traits.imports:
            inside = replace(around, keywords=task.keywords)
            args = {name: self.render(value, inside) for name, value in task.args.items()}
            steps = self.brought_by(task, args, inside)
            return [_listening(step, task.listen) for step in steps]
        return [task]

    def _block(self, entry: Mapping[str, Any], around: IncludeContext) -> Block:
        with self.problems.collecting():
            refuse_unknown(entry, keywords.BLOCK, "a block")
        if "block" not in entry:
            raise KplayError("`rescue` and `always` need a `block` beside them", position=position_of(entry))
        inside = replace(around, keywords=inherit(around.keywords, entry))
        body, rescue, always = (
            self.steps(entry.get(section), inside, f"`{section}`")
            for section in ("block", "rescue", "always")
        )
        return Block(body, rescue, always, entry.get("name"))

    def brought_by(self, task: Task, args: Mapping[str, Any], around: IncludeContext) -> tuple[Step, ...]:
        """The steps that an import or include names with these rendered arguments."""
        assert task.module
        try:
            params: Any = self.loader.modules.parameters(task.module).parse(args)
        except Failure as failure:
            raise KplayError(f"`{task.module}`: {failure}", position=task.position) from None
        if "tasks" in (task.traits.imports, task.traits.includes):
            return self._steps_in(_find_tasks(params.file, task), around, task.position)
        use = RoleUse(
            name=derived(params.name, task.action),
            files={
                part: getattr(params, f"{part}_from") for part in ("tasks", "vars", "defaults", "handlers")
            },
            public=params.public and ("public" in args or not self.loader.config.private_role_vars),
            allow_duplicates=params.allow_duplicates,
            validate=params.rolespec_validate,
        )
        return (self._role(use, around),)

    def _role(self, use: RoleUse, around: IncludeContext) -> RoleRun:
        path, collection = self._roles.find(use, around)
        self.loader.modules.local.add_beside(path)
        self.loader.modules.bridge.add_role_folder(path)
        inside = self._roles.enter(use, around, path, collection)
        assert inside.role
        if use.public:
            self.public_roles.append(inside.role)
        in_meta = replace(inside, imports=(*around.imports, path / "meta"))
        dependencies = []
        for entry in self._roles.dependencies(path):
            with self.problems.collecting():
                dependencies.append(self.role_entry(entry, in_meta, of=use))

        def steps_of(part: str, context: IncludeContext) -> tuple[Step, ...]:
            file = self._roles.file(part, use, path)
            return self._steps_in(file, context, position_of(use.name)) if file else ()

        as_handlers = replace(
            inside, handlers=True, optional=True, keywords=replace(inside.keywords, notify=None)
        )
        self.handlers += self.read_handlers(steps_of("handlers", as_handlers))
        check = self._roles.argument_check(use, inside, self.loader.modules) if use.validate else ()
        return RoleRun(inside.role, check + steps_of("tasks", inside), tuple(dependencies))


def tasks_of(steps: Sequence[Step]) -> Iterator[Task]:
    for step in steps:
        if isinstance(step, Task):
            yield step
        elif isinstance(step, Block):
            yield from tasks_of(step.body + step.rescue + step.always)
        else:
            yield from tasks_of(step.dependencies + step.body)


def _find_tasks(name: str, task: Task) -> Path:
    around = task.include_context
    role_folders = [around.role.path / "tasks", around.role.path] if around.role else []
    folders = [*around.folders, *role_folders, around.playbook_dir, around.playbook_dir / "tasks"]
    for folder in folders:
        if os.path.isfile(path := folder / os.path.expanduser(name)):
            return path.resolve()
    hint = near_miss(name, [path.name for path in folders[0].glob("*.y*ml")])
    raise KplayError(
        f"no tasks file `{name}`{hint}", f"It was looked for first in {folders[0]}.", task.position
    )


def _listening(step: Step, topics: tuple[str, ...]) -> Step:
    return replace(step, listen=step.listen + topics) if topics and isinstance(step, Task) else step


def _has_template(value: Any) -> bool:
    return any(map(_has_template, value)) if isinstance(value, list) else is_template(value)
