import json
import zipfile

import pytest

from runner.agent.context import Context
from runner.agent.host.credentials import without_credentials
from runner.agent.modules import _support_bundle


@pytest.mark.parametrize(
    "text",
    [
        "-----BEGIN EC PRIVATE KEY-----\nhunter2\n-----END EC PRIVATE KEY-----",
        "    client-key-data: LS0tLS1CRUdJTihunter2==",
        'level=info msg="got eyJhbGciOiJSUzI1NiJ9.hunter2.c2ln"',
        "kubeadm join 10.0.0.1:6443 abcdef.hunter2012345678",
        "k3s agent --token hunter2 --server x",
        "k3s agent --agent-token=hunter2",
        'Environment="HTTPS_PROXY=http://me:p@hunter2@proxy:3128"',
        'Environment="AWS_SECRET_ACCESS_KEY=hunter2"',
        '  password = "two hunter2"',
        '  password = """\nhunter2\n"""',
        '  authorization = ["Basic aHunter2aaa"]',
        "    Authorization:\n    - Bearer hunter2hunter2",
        '{"auths": {"r.io": {"auth": "hunter2"}}}',
        r'msg="config {\"password\":\"a hunter2\"}"',
        "Auth:{Username:me Password:hunter2 IdentityToken:hunter2}",
        "token: two hunter2\r",
        "token: >\n  hunter2",
        "tokens:\n- hunter2",
        "# old_password: two hunter2",
        "//nas/share /mnt cifs user=me,password=hunter2 0 0",
        "node.session.auth.password_in = hunter2",
        "GET https://bucket/layer?X-Amz-Signature=hunter2&x=1",
    ],
)
def test_a_credential_is_removed_and_the_next_line_stays(text):
    cleaned = without_credentials(f"{text}\nnext: line\n")
    assert "hunter2" not in cleaned.lower() and cleaned.endswith("\nnext: line\n")


def test_what_support_needs_stays():
    text = (
        "authorization:\n  mode: Webhook\nserverTLSBootstrap: true\ntlsPrivateKeyFile: /etc/k.pem\n"
        'E0102 pull "registry.k8s.io/pause@sha256:0123" failed: https://r.io/v2/: basic authentication\n'
    )
    assert without_credentials(text) == text


def test_a_key_that_the_cut_splits_stays_out_however_much_else_is_removed(tmp_path):
    key = "-----BEGIN EC PRIVATE KEY-----\n" + "hunter2\n" * 400 + "-----END EC PRIVATE KEY-----\n"
    after_key = 4 * 1024 * 1024 + 64 * 1024 - len(key) // 2
    (log := tmp_path / "log").write_text(key + (f"token: {'x' * 1000}\nnext\n" * 5000)[:after_key])

    result = _support_bundle.run(_support_bundle.Params.parse({"pattern": str(log)}), Context())

    kept = result.values["texts"][str(log)]
    assert "hunter2" not in kept and "next" in kept


def test_a_bundle_notes_what_it_cannot_collect_and_overwrites_nothing(offline):
    log = offline.write("big.log", "old\n" + "a line of the log\n" * 300_000 + "newest\n")
    notes = offline.write("notes.txt", "mine")

    def collect(dest, **args):
        task = {"support_bundle": {"dest": dest, **args}, "timeout": 100}
        return offline.play(json.dumps([{"hosts": "localhost", "gather_facts": False, "tasks": [task]}]))

    commands = {"../../up.txt": "echo hello", "none.txt": "no-such-program", "bad.txt": "echo 'open"}
    assert collect("b.zip", commands=commands, files=[str(log)]).code == 0

    with zipfile.ZipFile(offline.folder / "b.zip") as archive:
        assert archive.read("localhost/up.txt") == b"hello\n"
        kept = archive.read(f"localhost/files{log}")
        problems = archive.read("localhost/problems.txt").decode()
    assert kept.startswith(b"[the start is cut]") and kept.endswith(b"newest\n")
    assert "the node has no no-such-program" in problems and "echo 'open: it cannot be split" in problems
    assert "already holds localhost" in collect("b.zip").out
    assert "is not a zip archive" in collect("notes.txt").out and notes.read_text() == "mine"
