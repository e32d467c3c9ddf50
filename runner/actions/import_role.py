"""Put a role here when the playbook is read. Its tasks inherit the import's keywords."""

from runner.agent.spec import Parameters, param
from runner.agent.traits import Traits

TRAITS = Traits(imports="role")
EXAMPLE = """
- name: Prepare iSCSI
  import_role:
    name: iscsi
"""
RETURNS: dict[str, str] = {}


class Params(Parameters):
    name: str = param("The role's name or path.", aliases=("role",))
    tasks_from: str = param("The file to read in the role's `tasks` folder.", "main")
    vars_from: str = param("The file to read in its `vars` folder.", "main")
    defaults_from: str = param("The file to read in its `defaults` folder.", "main")
    handlers_from: str = param("The file to read in its `handlers` folder.", "main")
    allow_duplicates: bool = param("Run it even if the same use of it has run in this play.", True)
    public: bool = param("Let the whole play see the role's variables.", True)
    rolespec_validate: bool = param("Check the variables against the role's argument spec.", True)
