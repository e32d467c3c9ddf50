"""Run a role that is chosen as the play runs, for each host and each item.

`when` and `tags` apply to the include alone.
"""

from typing import Any

from runner.actions import import_role
from runner.agent.spec import param
from runner.agent.traits import Traits

TRAITS = Traits(rendered_later=("apply",), includes="role", preliminary=True)

EXAMPLE = """
- name: Prepare iSCSI on storage nodes
  include_role:
    name: iscsi
  when: "'storage' in group_names"
"""
RETURNS: dict[str, str] = {}


class Params(import_role.Params):
    public: bool = param("Let the rest of the play see the role's variables.", False)
    apply: dict[str, Any] | None = param("Keywords for the role's tasks.", None)
