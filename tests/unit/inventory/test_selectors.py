import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from runner.inventory import Selector
from runner.model.errors import KplayError

seeded = settings(derandomize=True, deadline=None, max_examples=150, database=None)
keys = st.sampled_from(["a", "in", "example.com/b_c"])
values = st.sampled_from(["", "1", "10", "x.y", "notin"])
FORMS = {
    "{key}{gap}={gap}{one}": lambda value, one, two: value == one,
    "{key}=={one}": lambda value, one, two: value == one,
    "{key}{gap}!={one}": lambda value, one, two: value != one,
    "{key} in{gap}({one},{gap}{two})": lambda value, one, two: value in (one, two),
    "{key} notin ({gap}{one},{two})": lambda value, one, two: value not in (one, two),
    "{gap}{key}": lambda value, one, two: value is not None,
    "!{gap}{key}": lambda value, one, two: value is None,
    "{key}{gap}>2": lambda value, one, two: value == "10",
    "{key}<{gap}10": lambda value, one, two: value == "1",
}


@seeded
@given(
    st.lists(st.tuples(st.sampled_from(list(FORMS)), keys, values, values), max_size=3),
    st.dictionaries(keys, values),
    st.sampled_from(["", " "]),
)
def test_a_selector_is_the_conjunction_of_its_parts(parts, labels, gap):
    text = ",".join(form.format(key=key, one=one, two=two, gap=gap) for form, key, one, two in parts)
    expected = all(FORMS[form](labels.get(key), one, two) for form, key, one, two in parts)
    assert Selector.parse(text).matches(labels) == expected


@seeded
@given(st.lists(st.sampled_from([*"a1=!<>(), /é\n", " in ", " notin "])).map("".join))
def test_any_text_parses_or_is_explained(text):
    try:
        assert Selector.parse(text).requirements or not text.strip()
    except KplayError as error:
        assert error.remedy


@pytest.mark.parametrize(
    "text",
    [
        "a=b,",
        "=b",
        "a=b=c",
        "a in b",
        "a in (b",
        "!a=b",
        "a=b c",
        "a=b*",
        "a>x",
        "A.com/b",
        "a=" + "x" * 64,
        "a=1:&b",
    ],
)
def test_what_kubectl_refuses(text):
    with pytest.raises(KplayError, match="bad label selector"):
        Selector.parse(text)
