import asyncio
import threading

import pytest

from runner.model.source import Authored
from runner.template import NotYetKnown, unblocked
from tests.unit.template.support import authored, scope_of


@pytest.mark.parametrize(
    "expression",
    [
        "later | default(1)",
        "later is defined",
        "alias.inner",
        "lookup('vars', 'la' ~ 'ter', default=1, errors='ignore')",
        "hostvars",
        "vars.known",
        "query('varnames', '.')",
        "lookup('pipe', 'true', errors='ignore')",
        "lookup('file', 'a')",
        "lookup('first_found', 'a', skip=true)",
        "'/' is directory",
        "'*' | fileglob",
        "now()",
    ],
)
def test_ahead_refuses_what_an_earlier_task_could_change(expression):
    scope = scope_of(known=1, alias=authored({"inner": "{{ later }}"})).ahead({"later"}).with_variables({})
    with pytest.raises(NotYetKnown):
        scope.evaluate(Authored(expression))


def test_ahead_renders_the_rest():
    scope = scope_of(d=authored({"now": 1, "then": "{{ later }}"})).ahead({"later"})
    assert scope.evaluate(Authored("query('items', [d.now])")) == [1]


def test_only_slow_work_leaves_the_loop_and_it_runs_once(tmp_path):
    def render(template):
        return scope_of(playbook_dir=str(tmp_path)).render(Authored(template)), threading.current_thread()

    async def main():
        slow = "{{ lookup('pipe', 'echo x >> log; cat log', errors='ignore') }}"
        return await unblocked(render, slow), await unblocked(render, "{{ 1 }}")

    (slow, slow_thread), (quick, quick_thread) = asyncio.run(main())
    assert (slow, quick) == ("x", 1)
    assert quick_thread is threading.current_thread() is not slow_thread
