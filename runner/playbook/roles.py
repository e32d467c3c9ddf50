"""Reads what describes a role: its variables, dependencies, argument spec, and where its tasks are."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from runner.model.errors import KplayError, near_miss
from runner.model.source import derived, position_of
from runner.model.tasks import IncludeContext, Role, Task, Variables
from runner.playbook import keywords
from runner.playbook.files import Files
from runner.playbook.imports import check_import
from runner.playbook.invocation import Modules
from runner.playbook.keywords import expect, inherit, refuse_unknown, typed
from runner.playbook.search import RoleSearch

_META = keywords.ROLE_ENTRY | {"dependencies", "allow_duplicates", "galaxy_info", "argument_specs"}
_GALAXY_ONLY = {"src", "scm", "version"}  # In a dependency, these tell ansible-galaxy what to install.


@dataclass(frozen=True)
class RoleUse:
    name: str
    files: Mapping[str, str] = field(default_factory=dict)  # In place of `main`, by folder.
    params: Variables = field(default_factory=dict)
    variant: str = ""  # The entry's own `when`, `tags` and `vars`, which make it a different use.
    public: bool = True
    allow_duplicates: bool | None = None
    validate: bool = True
    dependency: bool = False


class RoleReader:
    def __init__(
        self, files: Files, search: RoleSearch, render: Callable[[Any, IncludeContext], Any]
    ) -> None:
        self._files = files
        self._search = search
        self._render = render

    def enter(
        self, use: RoleUse, around: IncludeContext, path: Path, collection: str | None
    ) -> IncludeContext:
        """Where the tasks of the role that was found at `path` stand."""
        meta = self._meta(path)
        role = self._role(use, around, path, collection, meta)
        named = (*([collection] if collection else []), *keywords.as_tuple(meta.get("collections")))
        return replace(around, role=role, folders=(), keywords=replace(around.keywords, collections=named))

    def read_entry(
        self, entry: Any, around: IncludeContext, of: RoleUse | None
    ) -> tuple[RoleUse, IncludeContext]:
        """An entry of a play's `roles`, or of the `dependencies` of another role."""
        if not isinstance(entry, dict):
            entry = {"role": entry}
        name = entry.get("role") or entry.get("name") or (entry.get("src") if of else None)
        if name is None:
            raise KplayError("this entry names no role", "Add `role: NAME`.", position_of(entry))
        known = keywords.ROLE_ENTRY | (_GALAXY_ONLY if of and "src" in entry else set())
        own = {key: value for key, value in entry.items() if key in known}
        inside = replace(around, keywords=inherit(around.keywords, own))
        use = RoleUse(
            name=derived(str(self._render(name, inside)), name),
            params={key: value for key, value in entry.items() if key not in known},
            variant=repr([entry.get(key) for key in ("when", "tags", "vars")]),
            public=of.public if of else True,
            dependency=of is not None,
        )
        return use, inside

    def find(self, use: RoleUse, around: IncludeContext) -> tuple[Path, str | None]:
        beside = around.role.path.parent if around.role else None
        path, collection = self._search.find(
            use.name, around.playbook_dir, beside, around.keywords.collections
        )
        if use.dependency:
            check_import(path / "meta", around.imports, position_of(use.name))
        return path, collection

    def _role(
        self, use: RoleUse, around: IncludeContext, path: Path, collection: str | None, meta: Variables
    ) -> Role:
        parent, merged = around.role, self._files.merged
        repeats = use.allow_duplicates
        if repeats is None:
            repeats = typed("allow_duplicates", meta.get("allow_duplicates", False), bool, meta)
        inherited = {part: self._from_dependencies(part, path, around, ()) for part in ("defaults", "vars")}
        return Role(
            name=path.name if collection or Path(use.name).is_absolute() else str(use.name),
            path=path,
            collection=collection,
            defaults=merged(
                inherited["defaults"],
                parent.defaults if parent else {},
                self._variables("defaults", use, path),
            ),
            vars=merged(parent.vars if parent else {}, inherited["vars"], self._variables("vars", use, path)),
            params=merged(parent.params if parent else {}, use.params),
            parents=(parent, *parent.parents) if parent else (),
            dependency=use.dependency,
            use=repr((path, sorted(use.params.items()), use.variant, use.files)),
            repeats=repeats,
        )

    def _from_dependencies(
        self, part: str, path: Path, around: IncludeContext, seen: tuple[Path, ...]
    ) -> dict[str, Any]:
        """The `defaults` or `vars` of all the roles that this one depends on."""
        found: dict[str, Any] = {}
        meta = self._meta(path)
        named = (*around.keywords.collections, *keywords.as_tuple(meta.get("collections")))
        inside = replace(
            around, role=Role(path.name, path), keywords=replace(around.keywords, collections=named)
        )
        for entry in self.dependencies(path):
            try:
                use, _ = self.read_entry(entry, inside, RoleUse(path.name))
                folder, _ = self.find(use, inside)
            except KplayError:
                continue  # Reading the dependency itself reports this.
            if folder not in seen:
                deeper = self._from_dependencies(part, folder, inside, (*seen, folder))
                found = self._files.merged(found, deeper, self._variables(part, use, folder))
        return found

    def _meta(self, path: Path) -> Variables:
        file = self._files.find_yaml(path / "meta" / "main")
        meta: Variables = expect(dict, self._files.load_yaml(file) if file else None, "a role's meta file")
        refuse_unknown(meta, _META, "a role's meta file")
        return meta

    def dependencies(self, path: Path) -> list[Any]:
        meta = self._meta(path)
        return list(expect(list, meta.get("dependencies"), "`dependencies`", meta))

    def file(self, part: str, use: RoleUse, path: Path) -> Path | None:
        name = use.files.get(part, "main")
        file = self._files.find_yaml(path / part / name)
        if file is None and name != "main":
            hint = near_miss(name, [each.stem for each in (path / part).glob("*")])
            raise KplayError(
                f"the role `{use.name}` has no `{part}/{name}`{hint}", position=position_of(use.name)
            )
        return file

    def _variables(self, part: str, use: RoleUse, path: Path) -> Variables:
        file = self.file(part, use, path)
        return self._files.load_variables(file) if file else {}

    def argument_check(self, use: RoleUse, inside: IncludeContext, modules: Modules) -> tuple[Task, ...]:
        assert inside.role
        entry_point = use.files.get("tasks", "main")
        spec = argument_specs(inside.role.path, self._files).get(entry_point)
        if not spec:
            return ()
        summary = f" - {spec['short_description']}" if spec.get("short_description") else ""
        about = {
            "type": "role",
            "name": inside.role.name,
            "argument_spec_name": entry_point,
            "path": str(inside.role.path),
        }
        task = Task(
            action="validate_argument_spec",
            module="validate_argument_spec",
            traits=modules.traits("validate_argument_spec"),
            args={
                "argument_spec": spec.get("options") or {},
                "provided_arguments": use.params,
                "validate_args_context": about,
            },
            include_context=inside,
            keywords=replace(inside.keywords, tags=(*inside.keywords.tags, "always")),
            position=position_of(spec),
            name=f"Validating arguments against arg spec '{entry_point}'{summary}",
        )
        return (task,)


def argument_specs(role: Path, files: Files) -> Variables:
    """A role's argument specs, by entry point."""
    file = files.find_yaml(role / "meta" / "argument_specs") or files.find_yaml(role / "meta" / "main")
    content = expect(dict, files.load_yaml(file) if file else None, "a role's meta file")
    specs = expect(dict, content.get("argument_specs"), "`argument_specs`", content)
    return {name: expect(dict, spec, f"the argument spec `{name}`", name) for name, spec in specs.items()}
