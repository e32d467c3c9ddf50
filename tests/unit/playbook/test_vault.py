import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from runner.model.errors import KplayError
from runner.model.secrets import MASK, Secrets
from runner.model.source import Authored
from runner.playbook.files import Files
from runner.playbook.vault import decrypt, encrypt, read_password_file


@pytest.mark.oracle
@pytest.mark.parametrize("label", [None, "prod"])
def test_ansible_vault_and_kplay_read_each_other(tmp_path, label):
    data, path = bytes(range(256)), tmp_path / "secret"
    (tmp_path / "old").write_text("pässword\n")
    (tmp_path / "new").write_text("another\n")
    path.write_text(encrypt(data, read_password_file(tmp_path / "old"), label))
    rekey = ["rekey", "--vault-id", "old", "--new-vault-id", f"{label}@new" if label else "new", path]
    program = Path(sys.executable).with_name("ansible-vault")
    subprocess.run([program, *rekey], cwd=tmp_path, check=True, stdin=subprocess.DEVNULL, capture_output=True)
    assert path.read_text().splitlines()[0] == encrypt(b"", "x", label).splitlines()[0]
    assert decrypt(path.read_text(), ["wrong", "another"]) == data


def test_a_vault_file_loads_and_its_values_are_masked(tmp_path):
    path = tmp_path / "vault.yml"
    path.write_text("\ufeff" + encrypt(b"token: hunter2-{{ x }}\n", "pw"), newline="\r\n")
    files = Files(Secrets(), ["pw"])
    assert files.is_vault(path)
    assert isinstance(files.load_yaml(path)["token"], Authored)
    assert files.secrets.mask("token: hunter2-{{ x }}") == f"token: {MASK}"
    assert files.secrets.is_secret_file(str(path))


def test_the_lines_of_a_vault_that_is_copied_are_masked(tmp_path):
    (tmp_path / "key").write_text(encrypt(b"first line\nsecond line\n", "pw"))
    files = Files(Secrets(), ["pw"])
    assert files.read_bytes(tmp_path / "key") == b"first line\nsecond line\n"
    assert files.secrets.mask("+second line") == f"+{MASK}"


def test_an_inline_value_needs_its_password_only_when_used():
    text = "token: !vault |\n" + textwrap.indent(encrypt(b"hunter2", "pw"), "  ")
    locked = Files(Secrets()).parse_yaml(text, "f.yml")["token"]
    with pytest.raises(KplayError, match="no password was given") as caught:
        _ = locked.text
    assert caught.value.position.line == 1
    files = Files(Secrets(), ["pw"])
    assert files.parse_yaml(text, "f.yml")["token"].text == "hunter2"
    assert files.secrets.mask("hunter2") == MASK


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: text[:-3] + ("30" if text[-3:-1] != "30" else "31"), "does not open"),
        (lambda text: text[:100], "damaged"),
        (lambda text: text + "zz", "damaged"),
        (lambda text: text.replace("1.1", "1.0"), "not a vault of format"),
    ],
)
def test_a_spoilt_vault_is_refused(spoil, message):
    with pytest.raises(KplayError, match=message):
        decrypt(spoil(encrypt(b"data", "pw")), ["pw"])


def test_password_files(tmp_path):
    path = tmp_path / "password"
    path.write_bytes(b"\xef\xbb\xbfsecret\r\n")
    assert read_password_file(path) == "secret"
    path.chmod(0o700)
    path.write_text("#!/bin/sh\necho printed\n")
    assert read_password_file(path) == "printed"
    for script, message in [
        ("#!/bin/sh\nexit 3", "status 3"),
        ("#!/bin/sh\n", "is empty"),
        ("plain", "cannot read"),
    ]:
        path.write_text(script)
        with pytest.raises(KplayError, match=message):
            read_password_file(path)
