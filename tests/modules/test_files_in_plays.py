"""What the file modules do across several tasks, and with a vault."""

import subprocess
import sys
from pathlib import Path

import pytest

from runner.model.events import Status
from tests.modules.harness import diff_text
from tests.support.archives import APP, tar
from tests.support.command import Kplay


def test_check_mode_predicts_tasks_that_build_on_earlier_ones(local):
    local.begin({"files/a.tgz": tar(*APP)})
    folder = f"{local.dir}/new"
    tasks = [
        {"file": {"path": folder, "state": "directory"}},
        {"copy": {"dest": f"{folder}/f", "content": "first\n", "owner": "yet-to-come"}},
        {"lineinfile": {"path": f"{folder}/f", "line": "second"}},
        {"replace": {"path": f"{folder}/f", "regexp": "first"}},
        {"file": {"path": f"{folder}/l", "src": "f", "state": "link"}},
        {"unarchive": {"src": "a.tgz", "dest": folder}},
    ]
    outcomes = local.tasks(tasks, check=True)
    assert [outcome.status for outcome in outcomes] == [Status.CHANGED] * len(tasks)
    assert "+first" in diff_text(outcomes[1])
    assert local.sh("ls -A") == ""


@pytest.mark.oracle
def test_a_vault_file_is_written_plain_and_never_shown(tmp_path):
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts/key").write_text("sesame {{ 6 * 7 }}\n")
    (tmp_path / "password").write_text("pw")
    vault = [Path(sys.executable).with_name("ansible-vault"), "encrypt", "--vault-password-file", "password"]
    subprocess.run([*vault, "parts/key"], cwd=tmp_path, check=True, capture_output=True, input=b"")
    (tmp_path / "out").mkdir()
    (tmp_path / "out/one").write_text("former\n")
    (tmp_path / "play.yml").write_text("""
- hosts: localhost
  gather_facts: false
  tasks:
    - copy: {src: parts/key, dest: "{{ playbook_dir }}/out/one"}
    - copy: {src: parts/, dest: "{{ playbook_dir }}/out"}
    - template: {src: parts/key, dest: "{{ playbook_dir }}/out/rendered"}
    - assemble: {src: parts, dest: "{{ playbook_dir }}/out/joined", remote_src: false}
""")
    ran = Kplay(tmp_path, {})("run", "play.yml", "--diff", "-v", "--vault-password-file", "password")
    assert ran.code == 0, ran
    assert "sesame" not in ran.text
    assert "former" not in ran.text
    assert [path.read_text()[:6] for path in (tmp_path / "out").iterdir()] == ["sesame"] * 4
