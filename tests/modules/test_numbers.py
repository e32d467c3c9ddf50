"""NaN, infinity and huge numbers, as parameters and as keywords."""

import pytest

from runner.agent.convert import convert
from runner.model.events import Status

NAN, INF = float("nan"), float("inf")


@pytest.mark.parametrize("kind", [int, float, list[int]])
@pytest.mark.parametrize("value", [NAN, "nan", "²", INF, "-inf", "1e400", 1e30, 10**400, "9" * 400])
def test_what_is_no_usable_number_is_refused(value, kind):
    with pytest.raises(ValueError, match=r"^(must be a number|is out of range)"):
        convert(value, kind, expand_paths=False)


@pytest.mark.parametrize(("value", "number"), [("-9007199254740993", -(2**53) - 1), ("1e3", 1000), (2.0, 2)])
def test_whole_numbers_are_exact(value, number):
    assert convert(value, int, expand_paths=False) == number


@pytest.mark.parametrize(
    ("task", "message"),
    [
        ({"file": {"path": "/", "mode": NAN}}, "`mode` must be in octal or symbolic form, not nan"),
        ({"pause": {"seconds": NAN}}, "`seconds` must be a number, not nan"),
        ({"pause": {"minutes": "{{ 'inf' | float }}"}}, "`minutes` is out of range"),
        ({"wait_for": {"timeout": 1e30}}, "`timeout` is out of range"),
        ({"ping": {}, "timeout": 10**400}, "`timeout` is out of range"),
        ({"ping": {}, "loop": [1, 2], "loop_control": {"pause": NAN}}, "`pause` must be a number"),
    ],
)
def test_a_task_says_which_number_is_wrong(local, task, message):
    local.begin()
    outcome = local.task(task, check=True)
    assert outcome.status is Status.FAILED and message in outcome.message


def test_nan_is_a_value_where_any_will_do(local):
    local.begin()
    assert local.task({"debug": {"msg": NAN}}).status is Status.OK
