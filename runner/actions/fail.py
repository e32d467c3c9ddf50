"""Fail the host, with a message."""

from typing import Any

from runner.actions.support.context import ActionContext
from runner.agent.result import Result
from runner.agent.spec import Parameters, param
from runner.agent.traits import Traits

TRAITS = Traits(never_splits=True)

EXAMPLE = """
- name: Refuse small nodes
  fail:
    msg: This node has too little memory
  when: ansible_facts.memtotal_mb < 2048
"""
RETURNS = {"msg": "The message."}


class Params(Parameters):
    msg: Any = param("Why it fails.", "Failed as requested from task")


async def run(params: Params, context: ActionContext) -> Result:
    return Result(failed=True, msg=params.msg)
