"""Load variables from a file or a folder on the controller, for the rest of the run."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from runner.actions.support.context import ActionContext
from runner.agent.host.files.folders import walk
from runner.agent.result import Failure, Result
from runner.agent.spec import Parameters, exclusive, one_of, param
from runner.agent.traits import Traits
from runner.model.merging import merged
from runner.model.source import as_data

TRAITS = Traits(search_folder="vars", source_files=("file", "dir"), sets_variables="from_files")

EXAMPLE = """
- name: Load the family's variables
  include_vars: "{{ ansible_facts.os_family }}.yml"
"""
RETURNS = {
    "ansible_facts": "The variables, as written.",
    "ansible_included_var_files": "The files that were read.",
}


class Params(Parameters):
    free_form = "file"

    file: str | None = param("The file, looked for in the role's `vars` folder first.", None)
    dir: str | None = param("A folder whose files are read in order of name.", None)
    name: str | None = param("Put all the variables in a mapping of this name.", None)
    depth: int = param("How many levels of `dir` to read; 0 for all.", 0)
    files_matching: str | None = param("Read only the files whose names match this expression.", None)
    ignore_files: list[str] = param("Skip the files whose names end in a match of one of these.", [])
    extensions: list[str] = param("The extensions of the files to read.", ["json", "yaml", "yml"])
    ignore_unknown_extensions: bool = param("Skip a file with another extension, and do not fail.", False)
    hash_behaviour: Literal["replace", "merge"] = param("What a mapping does to one of its name.", "replace")

    rules = (one_of("file", "dir"), exclusive("file", "dir"))


async def run(params: Params, context: ActionContext) -> Result:
    if params.file is not None:
        paths = [context.find("vars", params.file)]
    else:
        paths = list(_chosen(context.find("vars", params.dir or ""), params))
    deep = params.hash_behaviour == "merge"
    variables = merged(map(context.files.load_variables, paths), deep or context.files.merges_hashes)
    if params.name:
        variables = {params.name: variables}
    known = context.scope.variables
    variables = merged([{name: known[name] for name in variables if name in known}, variables], deep)
    context.set_variables(variables, from_file=True)
    return Result(ansible_facts=as_data(variables), ansible_included_var_files=[str(path) for path in paths])


def _chosen(folder: Path, params: Params) -> Iterator[Path]:
    if not folder.is_dir():
        raise Failure(f"{folder} is not a folder", "Use `file` for a file.")
    files = (Path(entry.path) for entry in walk(str(folder)) if os.path.isfile(entry))
    for path in sorted(files, key=lambda path: (path.parent, path.name)):
        too_deep = params.depth and len(path.relative_to(folder).parts) > params.depth
        ignored = any(re.search(f"{pattern}$", path.name) for pattern in params.ignore_files)
        if too_deep or ignored or not re.search(params.files_matching or "", path.name):
            continue
        if path.suffix[1:] in params.extensions:
            yield path
        elif not params.ignore_unknown_extensions:
            remedy = "Add it to `extensions`, or set `ignore_unknown_extensions`."
            raise Failure(f"{path} has none of the extensions {', '.join(params.extensions)}", remedy)
