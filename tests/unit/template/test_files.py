import pytest

from runner.model.errors import TemplateError
from runner.template import find_file
from tests.unit.template.support import scope_of


@pytest.fixture
def render(tmp_path):
    def render(content, variables=None, **options):
        (tmp_path / "main.j2").write_bytes(content)
        scope = scope_of(ansible_search_path=[str(tmp_path)], **variables or {})
        return scope.render_file(tmp_path / "main.j2", **options)

    return render


def test_a_file_as_windows_saves_it(render):
    clean = b"#jinja2: lstrip_blocks: True\n  {% if true %}\na\n  {% endif %}\nb\n\n"
    assert render(b"\xef\xbb\xbf" + clean.replace(b"\n", b"\r\n")) == render(clean) == "a\nb\n\n"


@pytest.mark.parametrize(
    ("content", "text"),
    [(b"{{ 5 }}\n", "5"), (b"{{ '5' }}\n", "5\n"), (b"{{ {'a': 1} }}\n", "{'a': 1}"), (b"{{ none }}\n", "")],
)
def test_a_file_of_one_value_is_written_as_ansible_writes_it(render, content, text):
    assert render(content) == text


def test_options(render):
    options = {"variable_start_string": "<<", "variable_end_string": ">>", "newline_sequence": "\r\n"}
    assert (
        render(b"{% if 1 %}\n<< 1 >>{{ 2 }}{% endif %}\n", trim_blocks=False, **options) == "\r\n1{{ 2 }}\r\n"
    )


def test_bytes_that_are_not_utf8_survive(render):
    assert render(b"\xff{{ '\xe9' }}").encode(errors="surrogateescape") == b"\xff\xe9"


def test_ansible_managed_is_fixed_unless_it_is_a_variable(render):
    assert render(b"{{ ansible_managed }}") == "Ansible managed"
    assert render(b"{{ ansible_managed }}", {"ansible_managed": "Ours"}) == "Ours"


@pytest.mark.parametrize("fault", ["{{ nope }}", "{{ [nope] }}", "{{ 1 / 0 }}", "{% if %}", "{{ 1 | nope }}"])
@pytest.mark.parametrize("included", [False, True])
def test_an_error_gives_the_file_and_line(render, tmp_path, fault, included):
    faulty = f"#jinja2: trim_blocks: True\na\n{{{{ 1 }}}}\n{fault}\n{{{{ 2 }}}}\n".encode()
    (tmp_path / "part.j2").write_bytes(faulty)
    with pytest.raises(TemplateError) as raised:
        render(b"{% include 'part.j2' %}" if included else faulty)
    assert str(raised.value.position) == f"{tmp_path}/{'part' if included else 'main'}.j2:4:1"


@pytest.mark.parametrize("content", [b"{% include 'main.j2' %}", b"{{ lookup('template', 'main.j2') }}"])
def test_a_file_that_includes_itself_is_an_error(render, content):
    with pytest.raises(TemplateError, match="deep"):
        render(content)


def test_an_edited_file_is_read_again(render):
    assert [render(b"{{ 1 }}"), render(b"{{ 2 }}")] == ["1", "2"]


def test_find_file_order(tmp_path):
    places = [tmp_path / place for place in ("role/files/a", "role/a", "play/files/a", "play/a")]
    for place in places:
        place.parent.mkdir(parents=True, exist_ok=True)
        place.touch()
    for place in [*places, None]:
        assert find_file([tmp_path / "role", str(tmp_path / "play")], "files", "a") == place
        if place:
            place.unlink()
