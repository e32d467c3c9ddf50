"""Ciphertext never passes for a value."""

import json

import pytest

from runner.inventory import Inventory
from runner.model.errors import KplayError
from runner.model.hosts import Node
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
        *("group_vars/all.yml", "group_vars/all.sops.yml", "group_vars/all/secrets", "inventory/hosts"),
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
    ],
    ids=["literal", "folded", "plain", "json", "quoted tag"],
)
def test_a_vault_without_its_tag_loads_but_may_not_be_sent(rig, text):
    rig.write("group_vars/all.yml", text)
    files = rig.load("- hosts: all").loader.files
    written = files.load_variables(rig.folder / "group_vars/all.yml")["password"]
    for sent in ({"argv": ["login", f"--password={written}"]}, {"src": json.dumps([written]).encode()}):
        with pytest.raises(KplayError, match="no `!vault` tag") as caught:
            files.ciphertexts.refuse_in({"dest": "/f"}, sent)
        assert caught.value.position.path.endswith("group_vars/all.yml")
    files.ciphertexts.refuse_in({"content": vault.encrypt(b"another", "key"), "mode": 0o600})


def test_a_line_above_a_vault_file_is_refused(rig):
    rig.write("group_vars/all.yml", f"---\n{VAULT}")
    with pytest.raises(KplayError, match="no `!vault` tag"):
        rig.load("- hosts: all", passwords=("key",))


def test_a_vault_in_group_vars_may_be_opened_by_a_task_or_a_template(rig):
    rig.write("group_vars/all.yml", json.dumps({"locked": VAULT}))
    rig.write("t.j2", "{{ locked | unvault('key') }}")
    ran = rig.tasks(
        """
- copy: {dest: '{{ dir }}/f', content: "{{ locked | unvault('key') }}"}
- template: {dest: '{{ dir }}/t', src: t.j2}"""
    )
    assert [(rig.dir / name).read_text() for name in "ft"] == ["hunter2"] * 2, ran.steps()


@pytest.mark.parametrize("place", ["host_vars/b.yml", "host_vars/b/secrets", "host_vars/b.sops.yml"])
def test_a_sops_file_is_an_error_only_for_the_host_that_needs_it(rig, place):
    rig.write(place, FORMS["yaml"])
    if ".sops" in place:
        rig.write("host_vars/b.yml", "plain: 1")
    inventory = Inventory(rig.load("- hosts: all").sources, [Node("a", "1"), Node("b", "2")])
    assert "db" not in inventory.variables(inventory.hosts["a"])
    with pytest.raises(KplayError, match="encrypted with SOPS") as caught:
        inventory.variables(inventory.hosts["b"])
    assert caught.value.position.path.endswith(place)


def test_ciphertext_that_is_meant_as_such_passes(rig):
    rig.write("group_vars/all.yml", f"sealed: !unsafe {ENC}\nhint: it starts with ENC[AES256_GCM,")
    ran = rig.tasks(
        """\n- copy: {dest: '{{ dir }}/f', content: "{{ sealed }} {{ locked | unvault('key') }}"}""",
        play=f"vars: {json.dumps({'locked': VAULT})}",
    )
    assert (rig.dir / "f").read_text() == f"{ENC} hunter2", ran.steps()


@pytest.mark.parametrize("source", ["copy: {content: '{{ locked }}'", "template: {src: t.j2"])
def test_a_task_that_would_send_an_untagged_vault_fails(rig, source):
    rig.write("group_vars/all.yml", json.dumps({"locked": VAULT}))
    rig.write("t.j2", "password={{ locked }}")
    ran = rig.tasks("\n- " + source + ", dest: '{{ dir }}/f'}")
    assert "no `!vault` tag" in ran.of(source.partition(":")[0]).message
    assert not (rig.dir / "f").exists()
