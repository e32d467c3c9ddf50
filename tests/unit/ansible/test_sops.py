"""SOPS files, encrypted by the real `sops` and opened by community.sops."""

import base64
import re
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.oracle

PROGRAMS = Path(sys.prefix, "sops/bin")  # `make .venv/sops/ready` installs them.
SECRETS = {
    "group_vars/all.sops.yml": "db: {password: amber-falcon-11}\nurl: '{{ scheme }}://birch-otter-22'",
    "group_vars/all/more.sops.json": '{"token": "cedar-heron-33"}',
    "host_vars/localhost.sops.yaml": "rank: dune-marten-44",
    "files/app.env": "KEY=ember-lynx-55",
    "files/key.bin": "fjord-ibis-66",
    "files/filtered.yml": "key: grove-tapir-77",
}
WORDS = re.findall(r"\w+-\w+-\d+", str(SECRETS))


@pytest.fixture
def project(offline):
    key = offline.folder / "key.txt"
    subprocess.run([PROGRAMS / "age-keygen", "-o", key], check=True, capture_output=True)
    recipient = subprocess.check_output([PROGRAMS / "age-keygen", "-y", key], text=True).strip()
    offline.env |= {"PATH": f"{PROGRAMS}:{offline.env['PATH']}", "SOPS_AGE_KEY_FILE": str(key)}
    for name, text in SECRETS.items():
        encrypt = [PROGRAMS / "sops", "encrypt", "--in-place", "--age", recipient, offline.write(name, text)]
        subprocess.run(encrypt, check=True)
    offline.write("group_vars/all/plain.yml", "{scheme: https, rank: plain}")
    offline.write("ansible.cfg", "[defaults]\nvars_plugins_enabled = host_group_vars,community.sops.sops")
    return offline


def test_values_are_decrypted_and_masked(project):
    ran = project.play(
        """
        - hosts: localhost
          gather_facts: false
          tasks:
            - set_fact:
                all:
                  - "{{ db.password }} {{ url }} {{ token }} {{ rank }}"
                  - "{{ lookup('community.sops.sops', 'app.env').split('=')[1] }}"
                  - "{{ lookup('community.sops.sops', 'key.bin', base64=true) }}"
                  - "{{ (lookup('file', 'filtered.yml') | community.sops.decrypt | from_yaml).key }}"
            - debug: {var: all}
            - copy: {dest: out, content: "{{ all | join(' ') }}"}
            - fail: {msg: "at {{ url }} with {{ token }}"}
              ignore_errors: true
        """,
        *("--diff", "-vvv"),
    )
    assert ran.code == 0, ran
    encoded = base64.b64encode(b"fjord-ibis-66").decode()
    written = (project.folder / "out").read_text().replace("https://", "").split()
    assert written == [*WORDS[:5], encoded, WORDS[6]]
    assert "********" in ran.out
    assert [word for word in written if word in ran.text] == []


def test_ciphertext_never_passes_for_the_value(project):
    playbook = "- {hosts: localhost, gather_facts: false, tasks: [copy: {dest: out, content: '{{ token }}'}]}"
    no_key = project.play(playbook, env={"SOPS_AGE_KEY_FILE": "/dev/null"})
    assert no_key.code and "the vars plugin `community.sops.sops` failed for all" in no_key.text
    (project.folder / "group_vars/all/more.sops.json").rename(project.folder / "group_vars/all/more.json")
    misnamed = project.play(playbook)
    assert misnamed.code and "encrypted with SOPS" in misnamed.text and "more.json" in misnamed.text
    assert not (project.folder / "out").exists()


def test_load_vars_masks_what_it_loads_and_renders_it_only_if_asked(project):
    (project.folder / "group_vars").rename(project.folder / "vars")
    ran = project.play(
        """
        - hosts: localhost
          gather_facts: false
          vars: {scheme: https}
          tasks:
            - community.sops.load_vars:
                {file: all.sops.yml, name: "{{ item[0] }}", expressions: "{{ item[1] }}"}
              loop: [[raw, ignore], [lazy, lazy-evaluation]]
            - copy: {dest: out, content: "{{ raw.url }} {{ lazy.url }} {{ lazy.db.password }}"}
            - debug: {var: lazy}
        """,
        *("--diff", "-vvv"),
    )
    written = (project.folder / "out").read_text()
    assert written == "{{ scheme }}://birch-otter-22 https://birch-otter-22 amber-falcon-11"
    assert ran.code == 0 and "********" in ran.out and not [word for word in WORDS if word in ran.text]
