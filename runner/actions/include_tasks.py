"""Run the tasks of a file that is chosen as the play runs, for each host and each item.

`when` and `tags` apply to the include alone.
"""

from typing import Any

from runner.actions import import_tasks
from runner.agent.spec import param
from runner.agent.traits import Traits

TRAITS = Traits(rendered_later=("apply",), source_files=("file",), includes="tasks", preliminary=True)

EXAMPLE = """
- name: Take the family's steps
  include_tasks: "{{ ansible_facts.os_family }}.yml"
"""
RETURNS: dict[str, str] = {}


class Params(import_tasks.Params):
    apply: dict[str, Any] | None = param("Keywords for the included tasks.", None)
