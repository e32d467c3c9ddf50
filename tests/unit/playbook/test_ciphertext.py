"""Ciphertext never passes for a value."""

import json

import pytest

from runner.model.errors import KplayError
from runner.playbook import vault

ENC = "ENC[AES256_GCM,data:Tr7o+w==,iv:1/9vYQ==,tag:k0Zp3A==,type:str]"
VAULT = vault.encrypt(b"hunter2", "key")
FORMS = {
    "yaml": f"db:\n  - password: {ENC}\nsops:\n  mac: {ENC}\n  version: 3.9.0\n",
    "json": json.dumps({"password": ENC, "sops": {"mac": ENC}}),
    "dotenv": f"password={ENC}\nsops_mac={ENC}\n",
    "ini": f"[all:vars]\npassword = {ENC}\n\n[sops]\nmac = {ENC}\n",
}
PLAY = "- {hosts: all, gather_facts: false, roles: [web], vars_files: [listed.yml]}"


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    "place",
    [
        *("group_vars/all.yml", "group_vars/all.sops.yml", "host_vars/a/secrets", "inventory/hosts"),
        *("listed.yml", "roles/web/vars/main.yml", "roles/web/defaults/main.yml", "extra"),
    ],
)
def test_sops_is_refused_wherever_variables_are_loaded(rig, monkeypatch, place, form):
    monkeypatch.chdir(rig.folder)
    for name in ("listed.yml", "extra", "roles/web/tasks/main.yml"):
        rig.write(name, "")
    rig.write(place, FORMS[form])
    with pytest.raises(KplayError, match="encrypted with SOPS") as caught:
        rig.load(PLAY, extra=["@extra"])
    error = getattr(caught.value, "errors", [caught.value])[0]
    assert error.position.path.endswith(place)
    assert "sops decrypt" in error.remedy


@pytest.mark.parametrize(
    ("inventory", "extra"),
    [(f"a password={ENC}", "a=1"), (f"[all:vars]\npassword='{ENC}'", "a=1"), ("a", f"password={ENC}")],
)
def test_a_pasted_value_is_refused(rig, monkeypatch, inventory, extra):
    monkeypatch.chdir(rig.folder)
    rig.write("inventory", inventory)
    with pytest.raises(KplayError, match="encrypted with SOPS"):
        rig.load("- hosts: all", extra=[extra])


def test_a_sops_file_may_be_copied_but_not_included(rig):
    rig.write("sops.yml", FORMS["yaml"])
    ran = rig.tasks("\n- copy: {src: sops.yml, dest: '{{ dir }}/f'}\n- include_vars: sops.yml")
    assert (rig.dir / "f").read_text() == FORMS["yaml"]
    assert "encrypted with SOPS" in ran.of("include_vars").message


@pytest.mark.parametrize(
    "text",
    [
        *(f"password: {style}\n  " + VAULT.replace("\n", "\n  ") for style in ("|", ">-", "")),
        json.dumps({"password": VAULT}),
        json.dumps({"password": f"!vault |\n{VAULT}"}),
        f"---\n{VAULT}",
    ],
    ids=["literal", "folded", "plain", "json", "quoted tag", "a line above a vault file"],
)
def test_a_vault_without_its_tag_is_refused(rig, text):
    rig.write("group_vars/all.yml", text)
    with pytest.raises(KplayError, match="no `!vault` tag"):
        rig.load("- hosts: all", passwords=("key",))


def test_ciphertext_that_is_meant_as_such_passes(rig):
    rig.write("group_vars/all.yml", f"sealed: !unsafe {ENC}\nhint: it starts with ENC[AES256_GCM,")
    ran = rig.tasks(
        """\n- copy: {dest: '{{ dir }}/f', content: "{{ sealed }} {{ locked | unvault('key') }}"}""",
        play=f"vars: {json.dumps({'locked': VAULT})}",
    )
    assert (rig.dir / "f").read_text() == f"{ENC} hunter2", ran.steps()
