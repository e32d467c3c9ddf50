"""Fail the host unless every condition holds."""

from typing import Any

from runner.actions.support.context import ActionContext
from runner.agent.result import Result
from runner.agent.spec import Parameters, param
from runner.agent.traits import Traits
from runner.model.source import is_template
from runner.playbook.keywords import as_tuple
from runner.template import OMIT, Scope

TRAITS = Traits(
    never_splits=True,
    items_are_conditions=True,
    rendered_later=("that", "fail_msg", "msg", "success_msg"),
    expressions=("that",),
)

EXAMPLE = """
- name: Check the kernel
  assert:
    that: ansible_facts.kernel is version('5.4', '>=')
    fail_msg: Longhorn needs Linux 5.4 or later
"""
RETURNS = {
    "msg": "The message of success or failure.",
    "assertion": "The first condition that did not hold.",
    "evaluated_to": "False, on failure.",
}


class Params(Parameters):
    that: Any = param("A condition, or a list of them, written as for `when`.")
    fail_msg: Any = param("What to say on failure.", None, aliases=("msg",))
    success_msg: Any = param("What to say on success.", None)
    quiet: bool = param("Say nothing on success.", False)


async def run(params: Params, context: ActionContext) -> Result:
    result = _check(params, context.scope)
    if not result.failed and params.success_msg is not None and not params.quiet:
        context.show(result.values)
    return result


def _check(params: Params, scope: Scope) -> Result:
    for condition in _conditions(params.that, scope):
        if not scope.holds(condition):
            written = condition if isinstance(condition, bool) else str(condition)
            message = _message(params.fail_msg, "Assertion failed", scope)
            remedy = f"This must hold: {written}" if params.fail_msg is None else None
            return Result(failed=True, remedy=remedy, msg=message, assertion=written, evaluated_to=False)
    return Result(msg=_message(params.success_msg, "All assertions passed", scope))


def _conditions(that: Any, scope: Scope) -> tuple[Any, ...]:
    """`that: "{{ checks }}"` may name a list of conditions."""
    listed = scope.open(that) if is_template(that) else None
    return as_tuple(listed if isinstance(listed, list) else that)


def _message(written: Any, default: str, scope: Scope) -> Any:
    message = scope.render(written)
    return default if message is None or message is OMIT else message
