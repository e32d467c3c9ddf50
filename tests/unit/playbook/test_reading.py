import datetime
import json
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from runner.model.errors import KplayError
from runner.model.secrets import Secrets
from runner.model.source import Authored, Position
from runner.playbook.files import MAX_TEXT_BYTES, Files

seeded = settings(derandomize=True, deadline=None, max_examples=60, database=None)
documents = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=12,
)


def parse(text):
    return Files(Secrets()).parse_yaml(text, "f.yml")


def test_values_and_keys_know_their_place():
    document = parse("# note\nplay:\n  - name: é {{ x }}\n")
    (key,) = document["play"][0]
    assert document.position == Position("f.yml", 2, 1)
    assert document["play"].position == Position("f.yml", 3, 3)
    assert key.position == Position("f.yml", 3, 5)
    assert document["play"][0]["name"].position == Position("f.yml", 3, 11)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("[yes, Off, y, n, '1', ~, =]", [True, False, "y", "n", "1", None, "="]),
        (
            "[0644, 0x10, 1_000, 1:30, 1e3, 1.5, !!str 3, 2026-01-02]",
            [420, 16, 1000, 90, "1e3", 1.5, "3", datetime.date(2026, 1, 2)],
        ),
        (
            "- &a {x: 1, y: 1}\n- &b {y: 2, z: 2}\n- {x: 3, <<: [*a, *b]}",
            [{"x": 1, "y": 1}, {"y": 2, "z": 2}, {"x": 3, "y": 1, "z": 2}],
        ),
        ('{\n\t"n": 1e3, "s": "\\ud83d\\ude00", "<<": 1}', {"n": 1000.0, "s": "😀", "<<": 1}),
        ("[!unsafe 42, !unsafe '42']", [42, "42"]),
        ("", None),
        ("---\n# nothing yet\n", None),
        ("a: 1\n---\n", {"a": 1}),
    ],
)
def test_meaning(text, value):
    assert parse(text) == value


def test_unsafe_text_is_not_authored_at_any_depth():
    document = parse("a: !unsafe '{{ x }}'\nb: !unsafe [{c: '{{ x }}'}]\nd: '{{ x }}'")
    assert [type(text) for text in (document["a"], document["b"][0]["c"], document["d"])] == [
        str,
        str,
        Authored,
    ]


def test_a_byte_order_mark_and_crlf_change_nothing(tmp_path):
    path = tmp_path / "f.yaml"
    path.write_bytes(b"\xef\xbb\xbfa: |\r\n  one\r\n  two\r\nb: x\r\n")
    document = Files(Secrets()).load_yaml(path)
    assert document == {"a": "one\ntwo\n", "b": "x"}
    assert (document.position.column, document["b"].position.line) == (1, 4)


def alias_tower(base, width, levels):
    return f"a0: &a0 {base}\n" + "".join(
        f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * width}]\n" for n in range(levels)
    )


@pytest.mark.parametrize(
    ("text", "message", "line"),
    [
        ("a:\n\tb: 1", "indented with a tab", 2),
        ("a:\n  b: 1\n\tc: 1", "indented with a tab", 3),
        ("- a:\N{NO-BREAK SPACE}1\n  b: 2", "no-break space", 1),
        ("```yaml\na: 1\n```", "Markdown fence", 1),
        ("a: 1\nb: 2\na: 3", "duplicate key `a`; the first is on line 1", 3),
        ('{"a": 1,\n "a": 2}', "duplicate key", 2),
        ("a: 1\nb: {{ x }}", "must be quoted", 2),
        ("a:\n  - {{ x | default('a') }}/b", "must be quoted", 2),
        ("a: {% if x %}", "must be quoted", 1),
        ("a: 1\n---\nb: 2", "second YAML document", 3),
        ("a: b: c", "invalid YAML", 1),
        ("a: 'open\nb: 2\nc: 3", "invalid YAML", 1),
        ("é: 1\nb: \x1b", "control character", 2),
        ("a: 2026-13-45", "not a valid timestamp", 1),
        ("a: " + "9" * 5000, "not a valid int", 1),
        ("a: !!python/name:os.getcwd", "tag is not supported", 1),
        ("a: *missing", "no anchor", 1),
        ("a: &a [*a]", "inside its own anchor", 1),
        ("<<: 3", "merges only mappings", 1),
        ("[" * 101 + "]" * 101, "limit of 100 levels", 1),
        ("[" * 100_000 + "]" * 100_000, "nesting", 1),
        (alias_tower("x", 1, 200), "limit of 100 levels", 101),
        (alias_tower("x", 10, 30), "aliases expand", 7),
        (alias_tower("x" * 200_000, 10, 30), "aliases expand", 4),
    ],
    ids=lambda value: str(value)[:24],
)
def test_mistakes_name_their_line_and_remedy(text, message, line):
    with pytest.raises(KplayError, match=message) as caught:
        parse(text)
    assert caught.value.position.line == line
    assert caught.value.remedy


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"a: caf\xe9", "not UTF-8"),
        ("a: 1".encode("utf-16"), "not UTF-8"),
        (b"#" * (MAX_TEXT_BYTES + 1), "16 MB"),
        (b"- a", "must hold a mapping"),
    ],
    ids=["latin-1", "utf-16", "huge", "list"],
)
def test_bad_files(tmp_path, data, message):
    (tmp_path / "f.yml").write_bytes(data)
    with pytest.raises(KplayError, match=message):
        Files(Secrets()).load_variables(tmp_path / "f.yml")


def test_a_missing_file():
    with pytest.raises(KplayError, match=r"cannot read absent\.yml: No such file"):
        Files(Secrets()).load_yaml(Path("absent.yml"))


def test_a_folder_of_variables_merges_in_order(tmp_path):
    (tmp_path / "all/sub").mkdir(parents=True)
    contents = {"1.yml": "a: 1\nb: 1", "2": "b: 2", "empty.yaml": "", "sub/3.json": '{"c": 3}'}
    for name, text in {**contents, "README.md": "[", ".1.yml": "[", "2~": "["}.items():
        (tmp_path / "all" / name).write_text(text)
    files = Files(Secrets())
    assert files.load_variables(files.find_yaml(tmp_path / "all")) == {"a": 1, "b": 2, "c": 3}
    assert list(files.paths) == [tmp_path / "all" / name for name in contents]


def test_find_yaml_keeps_the_dots_of_a_name(tmp_path):
    (tmp_path / "node.example.com.yaml").touch()
    assert Files(Secrets()).find_yaml(tmp_path / "node.example.com") == tmp_path / "node.example.com.yaml"
    assert Files(Secrets()).find_yaml(tmp_path / ("n" * 253)) is None


@seeded
@given(documents)
def test_any_document_survives_yaml_and_json(document):
    assert parse(yaml.safe_dump({"a": document})) == parse(json.dumps({"a": document})) == {"a": document}


@settings(seeded, max_examples=300)
@given(
    st.lists(
        st.sampled_from([*"a1:-[]{},'\"\t\n #|>?%\\", ": ", "- ", "&a ", "*a", "<<: ", "!!int ", "---\n"])
    ).map("".join)
)
def test_any_text_parses_or_gets_a_placed_error(text):
    try:
        parse(text)
    except KplayError as error:
        assert error.position.line <= text.count("\n") + 2
