"""Steer the play itself. The recap does not count these tasks."""

from typing import Literal

from runner.agent.spec import Parameters, param
from runner.agent.traits import Traits

TRAITS = Traits(steers_play=True)

EXAMPLE = """
- name: Restart now what needs it
  meta: flush_handlers
"""
RETURNS: dict[str, str] = {}


class Params(Parameters):
    free_form = "action"

    action: Literal[
        "flush_handlers",
        "end_host",
        "end_role",
        "end_batch",
        "end_play",
        "clear_facts",
        "clear_host_errors",
        "reset_connection",
        "refresh_inventory",
        "noop",
    ] = param("What to do. `reset_connection` has nothing to do: every task gets a fresh login's groups.")
