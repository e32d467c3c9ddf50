"""The soak's judge must be able to convict."""

import pytest

from tests.soak.trial import untruths


def report(*statuses, reason="the pod was deleted", remedy="Look first."):
    tasks = [{"name": str(line), "results": {"n": {"status": it}}} for line, it in enumerate(statuses, 1)]
    host = {"reason": reason, "remedy": remedy}
    return {"run": {"exit_code": 4}, "hosts": {"n": host}, "plays": [{"tasks": tasks}]}


@pytest.mark.parametrize(
    ("told", "written", "complaint"),
    [
        (report("changed", "unknown"), [1], None),
        (report("changed", "unknown"), [1, 2], None),
        (report("unknown", reason="may have run too: `2`"), [1, 2], None),
        (report("unknown"), [1, 1], "written 2 times"),
        (report("unknown"), [1, 2], "line 2 is reported as not run"),
        (report("changed", "unknown"), [], "line 1 is reported as changed"),
        (report("unreachable"), [1], "line 1 is reported as unreachable"),
        (report("changed", "changed"), [2, 1], "out of order"),
        (report("unreachable", remedy=None), [], "a remedy"),
    ],
)
def test_the_lines_are_held_against_the_report(told, written, complaint):
    found = list(untruths(told, written))
    assert complaint in found[0] if complaint else not found
