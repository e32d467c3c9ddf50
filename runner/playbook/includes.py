"""Follows `include_tasks` and `include_role`, for a host that has reached one or ahead of the run."""

import os
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import replace

from runner.model.source import is_template
from runner.model.tasks import Block, Fragment, RoleRun, Step, Task, Variables
from runner.playbook import keywords
from runner.playbook.keywords import expect, inherit, refuse_unknown
from runner.playbook.problems import Problems
from runner.playbook.steps import LoaderContext, StepReader, tasks_of

Guess = Callable[[Task], Iterable[Variables]]  # The arguments that an include may have when it runs.


class IncludeReader:
    """Reads the dynamic includes of one play."""

    def __init__(self, loader: LoaderContext, play_vars: Variables) -> None:
        self._loader = loader
        self._play_vars = play_vars
        self._behind: dict[Task, list[Task]] = {}

    def read(self, include: Task, args: Variables) -> Fragment:
        """What an include brings, given its rendered arguments. Raises all that is wrong with it."""
        problems = Problems()
        fragment = self.preview(include, args, problems)
        problems.raise_errors()
        return fragment

    def preview(self, include: Task, args: Variables, problems: Problems) -> Fragment:
        """As much of it as can be read. Raises only if it cannot be found, or is no list of tasks."""
        applied = expect(dict, include.args.get("apply"), "`apply`", include.action)
        refuse_unknown(applied, keywords.BLOCK - {"block", "rescue", "always"}, "`apply`")
        outer = include.include_context
        own_vars = include.keywords.vars[len(outer.keywords.vars) :]
        around = replace(
            outer,
            keywords=inherit(outer.keywords, applied),
            include_params=outer.include_params + own_vars,
            imports=(),
            handlers=False,
            optional=True,
        )
        reader = StepReader(self._loader, problems, self._play_vars)
        steps = reader.brought_by(include, args, around)
        return Fragment(steps, tuple(reader.handlers), tuple(reader.public_roles))

    def tasks_behind(self, include: Task) -> list[Task]:
        """The tasks that an include will bring, or none if only a host can tell. Includes stay unopened."""
        if include not in self._behind:
            args = plain_arguments(include)
            steps = () if args is None else self._readable(include, args, Problems()).steps
            self._behind[include] = list(tasks_of(steps))
        return self._behind[include]

    def walk(self, steps: Sequence[Step], guess: Guess, problems: Problems) -> Iterator[Task | RoleRun]:
        """Every task and role, with the steps and handlers that each include may bring right after it."""
        followed: set[Hashable] = set()

        def visit(steps: Sequence[Step]) -> Iterator[Task | RoleRun]:
            for step in steps:
                if isinstance(step, Block):
                    yield from visit(step.body + step.rescue + step.always)
                    continue
                yield step
                if isinstance(step, RoleRun):
                    yield from visit(step.dependencies + step.body)
                elif step.traits.includes:
                    for args in guess(step):
                        if (target := _target(step, args)) not in followed:
                            followed.add(target)
                            fragment = self._readable(step, args, problems)
                            yield from visit(fragment.steps + fragment.handlers)

        return visit(steps)

    def _readable(self, include: Task, args: Variables, problems: Problems) -> Fragment:
        with problems.collecting():
            return self.preview(include, args, problems)
        return Fragment(())


def written_arguments(include: Task) -> Variables:
    """Those that say what to include. `apply` is for the included tasks, and is rendered with them."""
    return {name: value for name, value in include.args.items() if name != "apply"}


def plain_arguments(include: Task) -> Variables | None:
    """The written arguments, if none is a template."""
    args = written_arguments(include)
    return None if any(map(is_template, args.values())) else args


def _target(include: Task, args: Variables) -> Hashable:
    """Equal for two includes that bring the same tasks, so that one which includes itself is read once."""
    relative = "file" in args and not os.path.isabs(str(args["file"]))
    return include.role and include.role.path, relative and include.include_context.folders[:1], repr(args)
