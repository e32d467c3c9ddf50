"""Put the tasks of a file here when the playbook is read. Each inherits the import's keywords."""

from runner.agent.spec import Parameters, param
from runner.agent.traits import Traits

TRAITS = Traits(imports="tasks")
EXAMPLE = """
- name: Install
  import_tasks: install.yml
"""
RETURNS: dict[str, str] = {}


class Params(Parameters):
    free_form = "file"

    file: str = param("The file, beside this one or in the role's `tasks` folder.")
