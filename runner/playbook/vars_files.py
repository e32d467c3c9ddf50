"""Reads an entry of a play's `vars_files`."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from runner.model.errors import KplayError, UndefinedVariable
from runner.model.source import position_of
from runner.model.tasks import Variables
from runner.playbook.files import Files
from runner.playbook.keywords import as_tuple


def load_vars_file(entry: Any, playbook_dir: Path, files: Files, render: Callable[[Any], Any]) -> Variables:
    """The first of the entry's files that exists. Nothing while a name waits for a fact or a host."""
    names = []
    for written in as_tuple(entry):
        try:
            names.append(str(render(written)))
        except UndefinedVariable:
            return {}
        for folder in (playbook_dir / "vars", playbook_dir):
            if os.path.isfile(path := folder / os.path.expanduser(names[-1])):
                return files.load_variables(path)
    listed = " or ".join(f"`{name}`" for name in names)
    raise KplayError(
        f"no variables file {listed}", f"It was looked for in {playbook_dir}.", position_of(entry)
    )
