"""The files, roles and tags that a play names, found without a host.

Nothing is rendered, since a lookup may have effects. A template stands for the plain values that its
variable or loop has, or else for any text.
"""

import glob
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice, product
from pathlib import Path
from typing import Any

from runner.model.errors import KplayError
from runner.model.source import Position, position_of
from runner.model.tasks import Block, Play, Role, Step, Task, Variables
from runner.playbook.problems import Problems
from runner.playbook.search import search_path
from runner.playbook.steps import StepReader
from runner.project.project import Project
from runner.template.file_search import candidates

ANY = "*"
MAX_SPELLINGS = 1000

# The arguments that name a file on the controller, and the folder in which it is looked for first.
_SOURCES = {
    **dict.fromkeys(("assemble", "copy", "unarchive", "uri"), (("src",), "files")),
    "script": (("cmd",), "files"),
    "template": (("src",), "templates"),
    "include_vars": (("file", "dir"), "vars"),
    "include_tasks": (("file",), "tasks"),
}
_FILE_LOOKUPS = ("file", "fileglob", "first_found", "template", "unvault")
_LOOKUP = re.compile(rf"""\(\s*['"](?:[\w.]+\.)?(?:{"|".join(_FILE_LOOKUPS)})['"]\s*,\s*['"]([^'"]+)['"]""")
_JINJA_IMPORT = re.compile(r"""\{%[-+]?\s*(?:include|import|from|extends)\s+['"]([^'"]+)['"]""")
_EXPRESSION = re.compile(r"\{\{\s*(.*?)\s*\}\}", re.DOTALL)
_FROM_A_KNOWN_FOLDER = re.compile(r"\{\{\s*(playbook_dir|inventory_dir|role_path)\b")
_VARIABLE = re.compile(r"\w+(\.\w+)*")


class References:
    def __init__(self, project: Project, play: Play) -> None:
        self.paths: dict[Path, None] = {}
        self.roles: list[Role] = []
        self.modules: set[str] = set()
        self.tags: set[str] = set()
        self.follows_every_include = True
        self.doubts: dict[str, Position | None] = {}  # Names that cannot be followed.
        self._project, self._play = project, play
        # A role that only might be included must not bring its modules into the run's own registry.
        self._loader = replace(
            project.loader, modules=project.registry.copy(), check_plugins=lambda problems: None
        )
        self._followed: set[object] = set()
        self._near = [str(play.directory)]
        if play.position:
            self.paths[Path(play.position.path)] = None
        for name in _texts(play.vars_files):
            self._find(name, "vars", None)
        self._looked_up(play.vars, None)
        self._visit(play.pre_tasks + play.roles + play.tasks + play.post_tasks + play.handlers)

    def _visit(self, steps: Sequence[Step]) -> None:
        for step in steps:
            if isinstance(step, Task):
                self._task(step)
            elif isinstance(step, Block):
                self._visit(step.body + step.rescue + step.always)
            else:
                self.roles.append(step.role)
                self._visit(step.dependencies + step.body)

    def _task(self, task: Task) -> None:
        self.modules.add(task.module or "")
        self._note_tags(task)
        self.paths |= dict.fromkeys(filter(os.path.isfile, task.include_context.imports))
        self._looked_up([task.args, task.keywords.vars, task.loop and task.loop.terms], task)
        if task.loop and (task.loop.lookup or "").rpartition(".")[2] in _FILE_LOOKUPS:
            for name in _texts(task.loop.terms):
                self._find(name, _SOURCES.get(task.module or "", ((), "files"))[1], task)
        if task.module == "include_role":
            self._include_roles(task)
        elif task.module in _SOURCES and not task.args.get("remote_src"):
            arguments, folder = _SOURCES[task.module]
            for name in _texts([task.args.get(argument) for argument in arguments]):
                paths = self._find(name, folder, task)
                if task.module == "include_tasks":
                    self.follows_every_include &= bool(paths) and self._overridden(name) == name
                    for path in paths:
                        self._follow(task, {"file": str(path)})

    def _note_tags(self, task: Task) -> None:
        for tag in _texts(task.keywords.tags):
            for spelling in self._spellings(self._overridden(tag), task):
                self.tags.update(part.strip() for part in spelling.split(","))

    def _overridden(self, written: str) -> str:
        """With what `-e` gives put in. No file is found by this, since the content leaves `-e` out."""
        given = self._project.loader.extra_vars
        return _EXPRESSION.sub(lambda found: ",".join(_texts(given.get(found[1]))) or found[0], written)

    def _include_roles(self, task: Task) -> None:
        args = {key: value for key, value in task.args.items() if key.endswith("_from")}
        plain = {key: value for key, value in args.items() if "{{" not in str(value)}
        written = str(task.args.get("name") or task.args.get("role") or "")
        self.follows_every_include &= plain == args and self._overridden(written) == written
        for name in self._spellings(written, task):
            self.follows_every_include &= ANY not in name
            if name == ANY:
                self.doubts[written] = task.position
            beside = [self._play.directory / "roles", self._play.directory.parent / "roles"]
            matching = [path.name for folder in beside for path in _matches(folder, name)]
            for each in matching if ANY in name else [name]:
                self._follow(task, plain | {"name": each})

    def _follow(self, task: Task, args: Mapping[str, Any]) -> None:
        key = (task.role and task.role.path, repr(args))
        if key not in self._followed:
            self._followed.add(key)
            with suppress(KplayError):  # A host that reaches the include reports it.
                reader = StepReader(self._loader, Problems(), self._play.vars)
                fragment = reader.included(task, args)
                self._visit(fragment.steps + fragment.handlers)

    def _looked_up(self, value: object, task: Task | None) -> None:
        for text in _texts(value):
            for name in _LOOKUP.findall(text):
                self._find(name, "files", task)

    def _find(self, written: str, folder: str, task: Task | None) -> list[Path]:
        found: list[Path] = []
        for name in self._spellings(written, task):
            if task and task.module == "script":
                name = name.partition(" ")[0]
            if name.startswith(("/", "~")) and not _FROM_A_KNOWN_FOLDER.match(written):
                self.doubts[written] = position_of(written)
            elif not self._is_vague(name):
                found += self._existing(name, folder, task)
            elif not (task and (task.role or (task.loop and task.loop.lookup in _FILE_LOOKUPS))):
                self.doubts[written] = position_of(written)
        for path in found:
            if path not in self.paths:
                self.paths[path] = None
                self._follow_template(path, task)
        return found

    def _is_vague(self, name: str) -> bool:
        """Whether it could be anything that lies beside the playbook, such as a kubeconfig."""
        folder, last = os.path.split(name)
        here = Path(os.path.normpath(self._play.directory))
        around = here.is_relative_to(os.path.normpath(here / folder))
        return not name.strip(f"{ANY}/") or (around and not last.strip(ANY))

    def _existing(self, name: str, folder: str, task: Task | None) -> Iterator[Path]:
        bases = [*search_path(task), *map(str, task.include_context.folders)] if task else self._near
        for pattern in candidates(map(glob.escape, bases), folder, name.replace("[", "[[]")):
            matches = _matches(Path(), str(pattern))
            yield from matches
            if matches and (ANY not in name or (task and task.role)):
                return

    def _follow_template(self, path: Path, task: Task | None) -> None:
        if path.suffix == ".j2" and path.is_file():
            text = path.read_text(errors="replace")
            self._looked_up(text, task)
            for name in _JINJA_IMPORT.findall(text):
                self._find(name, os.path.relpath(path.parent, self._play.directory), task)

    def _spellings(self, written: str, task: Task | None, depth: int = 4) -> list[str]:
        """Each text that a template may give, with ANY where there is no telling."""
        choices = []
        for index, part in enumerate(_EXPRESSION.split(written)):
            values = list(_texts(self._values(part, task))) if index % 2 and depth else []
            spelt = [each for value in values for each in self._spellings(value, task, depth - 1)]
            choices.append(spelt or [ANY if index % 2 else part])
        return ["".join(parts) for parts in islice(product(*choices), MAX_SPELLINGS)]

    def _values(self, expression: str, task: Task | None, depth: int = 4) -> list[Any]:
        if not depth or not _VARIABLE.fullmatch(expression):
            return []
        name, *keys = expression.split(".")
        values = [layer[name] for layer in self._layers(task) if name in layer]
        for value in list(values) if keys else ():
            if isinstance(value, str) and (alias := _EXPRESSION.fullmatch(value)):
                values += self._values(alias[1], task, depth - 1)
        for key in keys:
            members = [each for value in values for each in (value if isinstance(value, list) else [value])]
            values = [member.get(key) for member in members if isinstance(member, Mapping)]
        return values

    def _layers(self, task: Task | None) -> Iterator[Variables]:
        project = self._project
        inventories = [str(folder.base.absolute()) for folder in project.sources.inventory_folders]
        yield {"playbook_dir": str(self._play.directory), "inventory_dir": inventories}
        yield self._play.vars
        if task:
            yield from (*task.keywords.vars, *task.include_context.include_params)
            if task.loop:
                yield {task.loop.loop_var: task.loop.terms}
            if role := task.role:
                yield from (role.defaults, role.vars, role.params, {"role_path": str(role.path)})


def _matches(folder: Path, pattern: str) -> list[Path]:
    return [Path(os.path.normpath(folder / match)) for match in sorted(glob.glob(pattern, root_dir=folder))]


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping | list | tuple):
        for member in value.values() if isinstance(value, Mapping) else value:
            yield from _texts(member)
