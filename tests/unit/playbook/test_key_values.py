import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from runner.model.errors import KplayError
from runner.model.source import Authored, Position
from runner.playbook.key_values import parse_key_values

seeded = settings(derandomize=True, deadline=None, max_examples=100, database=None)
OPTIONS = ("chdir", "creates")


@pytest.mark.parametrize(
    ("text", "pairs"),
    [
        ("a=1  b=false\nc=", {"a": "1", "b": "false", "c": ""}),
        ("a='x y' b=\"it's\" c=d=e", {"a": "x y", "b": "it's", "c": "d=e"}),
        (
            "a={{ x | default('a b') }}/y b={% if c %}d{% endif %}",
            {"a": "{{ x | default('a b') }}/y", "b": "{% if c %}d{% endif %}"},
        ),
        (r'a="one\ntwo" b="say \"é\" now" c=\d', {"a": "one\ntwo", "b": 'say "é" now', "c": r"\d"}),
        ("{{ name | lower }}=1", {"{{ name | lower }}": "1"}),
    ],
)
def test_pairs(text, pairs):
    assert parse_key_values(text) == (pairs, "")


@pytest.mark.parametrize(
    ("text", "pairs", "rest"),
    [
        ("chdir=/tmp dd if=a  of=b creates=b", {"chdir": "/tmp", "creates": "b"}, "dd if=a  of=b"),
        ("echo 'a chdir=/x' {{ creates == 1 }}", {}, "echo 'a chdir=/x' {{ creates == 1 }}"),
        ("cat <<END\n  a=b\n\nEND\n", {}, "cat <<END\n  a=b\n\nEND\n"),
        ("one chdir=/x\ntwo", {"chdir": "/x"}, "one\ntwo"),
        ("one \\\ntwo \\\n  three", {}, "one two  three"),
        ("one chdir=/x   two", {"chdir": "/x"}, "one two"),
        (r"echo creates\=x \n", {}, r"echo creates=x \n"),
    ],
)
def test_free_form(text, pairs, rest):
    assert parse_key_values(text, OPTIONS) == (pairs, rest)


@pytest.mark.parametrize("text", ["a='open", "a={{ open", r"a=\N{nothing}"])
def test_mistakes_have_a_place(text):
    position = Position("f.yml", 3, 1)
    with pytest.raises(KplayError) as caught:
        parse_key_values(Authored(text, position))
    assert caught.value.position == position


@pytest.mark.parametrize("kind", [str, Authored])
def test_pieces_are_as_trusted_as_the_whole(kind):
    pairs, rest = parse_key_values(kind("run a={{ x }}"))
    assert {type(piece) for piece in (*pairs, *pairs.values(), rest)} == {kind}


@seeded
@given(st.dictionaries(st.text("abc_", min_size=1), st.text("ab =\n'é$")), st.sampled_from([" ", "  ", "\n"]))
def test_quoted_values_come_back(pairs, separator):
    assert parse_key_values(separator.join(f'{key}="{value}"' for key, value in pairs.items())) == (pairs, "")


@seeded
@given(st.text("ab= \t\n'\"{}%#"))
def test_a_command_without_options_is_kept_exactly_or_refused(text):
    try:
        assert parse_key_values("x" + text, OPTIONS) == ({}, "x" + text)
    except KplayError as error:
        assert error.message[-1] in "'\"}"
