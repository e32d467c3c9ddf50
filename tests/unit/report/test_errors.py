import io

from runner.model.errors import KplayError, LoadErrors
from runner.model.secrets import Secrets
from runner.model.source import Position
from runner.report.errors import format_error
from runner.report.style import print_table


def lines_for(tmp_path, source, column, secrets=None):
    path = tmp_path / "site.yml"
    path.write_bytes(f"\ufeff---\r\n{source}\r\n".encode())
    error = KplayError("no module `pacakge`", "Mend it.", Position(str(path), 2, column))
    return format_error(error, secrets or Secrets(), colour=False).splitlines()


def test_place_excerpt_and_remedy(tmp_path):
    assert lines_for(tmp_path, "- pacakge: x", 3) == [
        "error: no module `pacakge`",
        f"  at {tmp_path}/site.yml:2:3",
        "  2 | - pacakge: x",
        "    |   ^",
        "  Mend it.",
    ]


def test_the_caret_follows_masking_escaping_and_cutting(tmp_path):
    secrets = Secrets()
    secrets.add("a-very-long-secret")
    source = "x" * 500 + "a-very-long-secret\t\x1b HERE " + "y" * 500
    excerpt, caret = lines_for(tmp_path, source, source.index("HERE") + 1, secrets)[2:4]
    assert excerpt[caret.index("^") :].startswith("HERE")
    assert "********\\t\\x1b" in excerpt
    assert len(excerpt) < 150


def test_a_secret_file_is_not_quoted(tmp_path):
    secrets = Secrets()
    secrets.add_file(str(tmp_path / "site.yml"))
    assert "hunter2" not in "".join(lines_for(tmp_path, "password: hunter2", 1, secrets))


def test_every_load_error_is_shown():
    errors = LoadErrors([KplayError("one", position=Position("-e", 1, 1)), KplayError("two")])
    assert format_error(errors, Secrets(), False, "warning") == "warning: one\n  at -e:1:1\n\nwarning: two"


def test_table_columns_line_up_and_cells_keep_to_their_line():
    stream = io.StringIO()
    print_table(stream, ["NAME", "PODS"], [["日本語", 3], ["a\nb\x1b", ""]])
    assert stream.getvalue() == "NAME       PODS\n日本語     3\na\\nb\\x1b\n"
