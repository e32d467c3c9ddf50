import pytest

from runner.model.source import Authored
from runner.template import NotYetKnown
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


def test_ahead_refuses_to_include_a_file():
    with pytest.raises(NotYetKnown):
        scope_of().ahead(set()).render(Authored("{% include 'a' %}"))


def test_ahead_renders_the_rest():
    scope = scope_of(d=authored({"now": 1, "then": "{{ later }}"})).ahead({"later"})
    assert scope.evaluate(Authored("query('items', [d.now])")) == [1]
