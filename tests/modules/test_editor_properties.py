"""What holds for every editor, on any file."""

import configparser

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from runner.agent.context import Context
from runner.agent.dispatch import run_module

seeded = settings(
    derandomize=True, max_examples=40, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)

# Bytes that are not UTF-8, and characters at which `str.splitlines` would break a line.
PIECES = [b"a", b"b", b" ", b"#", b"\xff", b"\xc3", b"\xc3\xa9", b"\x0c", b"\xc2\x85", b"\xe2\x80\xa8", b"\0"]
lines = st.lists(st.lists(st.sampled_from(PIECES), max_size=4).map(b"".join), min_size=1, max_size=6)
anchors = st.sampled_from(
    [{}, {"insertafter": "a"}, {"insertbefore": "b"}, {"insertbefore": "BOF"}, {"insertafter": "nowhere"}]
)
EDITS = {
    "lineinfile": {"regexp": "^key=.$", "line": "key=2"},
    "blockinfile": {"block": "one\ntwo"},
    "replace": {"regexp": "^key=1$", "replace": "key=2\nmore"},
    "ini_file": {"section": "s", "option": "key", "value": "2"},
}


@pytest.fixture
def edit(tmp_path):
    def apply(module, content, check=False, **args):
        path = tmp_path / "file"
        path.write_bytes(content)
        result = run_module(module, {"path": str(path), **args}, Context(check=check))
        assert not result.failed, result.values
        return result.changed, path.read_bytes()

    return apply


def joined(some, end=b"\n"):
    return b"".join(line + end for line in some)


@pytest.mark.parametrize("module", EDITS)
@seeded
@given(lines, lines, st.booleans())
def test_check_predicts_and_a_second_run_is_quiet(edit, module, head, tail, ended):
    before = joined([*head, b"[s]", b"key=1", *tail])[: None if ended else -1]
    assert edit(module, before, check=True, **EDITS[module]) == (True, before)
    changed, after = edit(module, before, **EDITS[module])
    assert changed
    assert after.startswith(joined(head))
    assert edit(module, after, **EDITS[module]) == (False, after)


@pytest.mark.parametrize("module", EDITS)
@seeded
@given(lines)
def test_crlf_and_a_byte_order_mark_give_the_same_edit(edit, module, tail):
    content = [b"[s]", b"key=1", *tail]
    _, plain = edit(module, joined(content), **EDITS[module])
    _, saved = edit(module, b"\xef\xbb\xbf" + joined(content, b"\r\n"), **EDITS[module])
    assert saved == b"\xef\xbb\xbf" + plain.replace(b"\n", b"\r\n")


@pytest.mark.parametrize(("module", "args"), [("lineinfile", {"line": "x"}), ("blockinfile", {"block": "x"})])
@seeded
@given(lines, st.lists(st.sampled_from([b"\n", b"\r\n"]), min_size=6, max_size=6), anchors)
def test_removal_undoes_insertion(edit, module, args, content, ends, anchor):
    before = b"".join(line + end for line, end in zip(content, ends, strict=False))
    _, after = edit(module, before, **args, **anchor)
    assert edit(module, after, **args, state="absent") == (True, before)


@seeded
@given(
    st.lists(
        st.tuples(st.sampled_from("st"), st.sampled_from(["a", "ab"]), st.sampled_from(["1", "2", None]))
    )
)
def test_ini_file_agrees_with_a_parser(edit, steps):
    content, expected = b"", {}
    for section, option, value in steps:
        change = {"value": value} if value else {"state": "absent"}
        _, content = edit("ini_file", content, section=section, option=option, **change)
        expected[section, option] = value
    parser = configparser.ConfigParser()
    parser.read_string(content.decode())
    assert {key: parser.get(*key, fallback=None) for key in expected} == expected


def test_a_task_that_names_carriage_returns_sees_them(edit):
    assert edit("replace", b"a\r\nb\r\n", regexp=r"\r$") == (True, b"a\nb\n")
