import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from runner.model.errors import TemplateError
from runner.model.queries import ObjectQuery
from runner.model.source import Authored
from runner.playbook import vault
from tests.unit.template.support import LocalBackend, scope_of


def test_k8s_reads_a_secret_and_masks_it():
    secret = {"kind": "Secret", "data": {"token": "aHVudGVyMg=="}}
    backend = LocalBackend(objects={ObjectQuery("secret", "infra", "join"): [secret]})
    call = "query('kubernetes.core.k8s', kind='secret', namespace='infra', resource_name='{}')".format
    assert scope_of(backend).evaluate(Authored(call("join"))) == [secret]
    assert scope_of(backend).evaluate(Authored(call("absent"))) == []
    assert backend.secrets.mask("hunter2 aHVudGVyMg==") == "******** ********"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("'Pod'", "with `kind`"),
        ("namespace='a'", "with `kind`"),
        ("cluster_info='nodes'", "api_groups"),
        ("kind='Pod', labels='a'", "labels"),
        ("resource_definition='Pod'", "one object"),
        ("kind='Secret', namespace='a', resource_name='a', label_selector='a'", "either"),
    ],
)
def test_k8s_refuses_the_rest(arguments, message):
    with pytest.raises(TemplateError, match=message):
        scope_of().evaluate(Authored(f"lookup('k8s', {arguments})"))


def test_a_password_and_its_salt_are_kept(tmp_path):
    scope = scope_of(playbook_dir=str(tmp_path))
    [secret] = scope.lookup("password", "keys/db length=12 chars=digits")
    hashes = [scope.lookup("password", "keys/db encrypt=md5_crypt") for _ in range(2)]
    assert secret.isdigit() and len(secret) == 12
    assert hashes[0] == hashes[1]
    assert (tmp_path / "keys/db").read_text() == f"{secret} salt={hashes[0][0].split('$')[2]}\n"
    assert (tmp_path / "keys/db").stat().st_mode & 0o777 == 0o600


def test_a_password_in_a_vault_is_masked_and_never_written_out(offline):
    offline.write("key", "opensesame")
    sealed = {
        offline.write(name, text := vault.encrypt(line, "opensesame")): text
        for name, line in {"bare": b"birch-otter", "salted": b"amber-fox salt=abcdefgh"}.items()
    }
    ran = offline.play(
        """
        - hosts: localhost
          gather_facts: false
          tasks:
            - debug: {msg: "{{ query('password', 'salted', 'salted encrypt=md5') | join(' ') }}"}
            - debug: {msg: "{{ lookup('password', 'bare encrypt=md5') }}"}
        """,
        *("--vault-password-file", "key"),
    )
    assert {path: path.read_text() for path in sealed} == sealed
    assert "******** $1$abcdefgh$" in ran.text and "is a vault" in ran.text, ran


def test_a_switch_that_is_neither_true_nor_false_is_refused():
    with pytest.raises(TemplateError, match="`lstrip` must be true or false, not 'perhaps'"):
        scope_of().lookup("file", "a", lstrip="perhaps")


def test_url(tmp_path):
    (tmp_path / "keys").write_text("a\nb\n")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        fetch = partial(scope_of().lookup, "url", use_proxy=False)
        base = f"http://127.0.0.1:{server.server_port}"
        try:
            assert fetch(f"{base}/keys") == ["a", "b"]
            assert fetch(f"{base}/keys", split_lines=False) == ["a\nb\n"]
            with pytest.raises(TemplateError, match="404"):
                fetch(f"{base}/absent")
        finally:
            server.shutdown()


def test_errors_warn_reaches_the_user():
    backend = LocalBackend()
    assert (
        scope_of(backend).evaluate(Authored("lookup('pipe', 'echo why >&2; exit 3', errors='warn')")) is None
    )
    assert backend.warnings == ["The lookup 'pipe' failed: `echo why >&2; exit 3` exited with 3: why"]


def test_first_found_looks_in_the_folder_of_the_action(tmp_path):
    (tmp_path / "vars").mkdir()
    (tmp_path / "vars/a.yml").touch()
    scope = scope_of(ansible_search_path=[str(tmp_path)])
    assert scope.lookup("first_found", [Authored("{{ nope }}"), "a.yml"], subdir="vars") == [
        f"{tmp_path}/vars/a.yml"
    ]
