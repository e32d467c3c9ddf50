"""An argument spec accepts and refuses what it does in ansible-core."""

import json

import pytest

from tests.oracle.compare import same_in_both

pytestmark = pytest.mark.oracle

DEFAULTS = {"int": 1, "float": 1.5, "bool": True, "str": "a", "path": "/a", "raw": 1, "list": [], "dict": {}}
VALUES = (None, "", "x", "3", "2K", 2, True, [1], {"a": 1})
RULES = {
    "mutually_exclusive": [["a", "b"], ["b", "c"]],
    "required_one_of": [["a", "b"]],
    "required_together": [["a", "c"]],
    "required_if": [["c", "x", ["a", "b"], True], ["a", "1", ["b"]]],
    "required_by": {"a": "b"},
}
CHOICES = {
    "str": ["yes", "no"],
    "int": [2, 3],
    "list": ["x", "3"],
}


def cases():
    for kind, default in DEFAULTS.items():
        yield from (({"type": kind} | more, None) for more in ({"required": True}, {"default": default}))
    for kind in (*DEFAULTS, "json", "bytes", "integer"):
        yield from (({"type": kind}, value) for value in VALUES[1:] + (None,) * (kind != "integer"))
    for kind, choices in CHOICES.items():
        yield from (({"type": kind, "choices": choices}, value) for value in VALUES)
    for kind in ("int", "str", "dict"):
        yield from (({"type": "list", "elements": kind}, [value]) for value in VALUES)
    for rule, terms in RULES.items():
        option = {"type": "dict", "options": {"a": {}, "b": {}, "c": {"default": "x"}}, rule: terms}
        yield from ((option, dict.fromkeys(names, "1")) for names in ("", "a", "b", "ab", "bc", "z"))


def test_types_nulls_choices_and_rules(tmp_path):
    tasks = [
        {
            "name": json.dumps([option, value]).translate(str.maketrans("{}", "()")),
            "validate_argument_spec": {"argument_spec": {"x": option}, "provided_arguments": {"x": value}},
        }
        for option, value in cases()
    ]
    play = {"hosts": "localhost", "gather_facts": False, "ignore_errors": True, "tasks": tasks}
    ignore = ("argument_errors", "argument_spec_data")
    same_in_both(tmp_path, json.dumps([play]), ignore=ignore, pipelines=False)
