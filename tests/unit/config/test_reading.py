from pathlib import Path

import pytest

from runner.config import load_config
from runner.model.errors import KplayError

HARMLESS = """
[defaults]
host_key_checking = False
forks = 50
stdout_callback = yaml
callback_whitelist = profile_tasks
fact_caching = jsonfile
interpreter_python = auto_silent
retry_files_enabled = False  # no litter
hash_behaviour = replace
strategy = mitogen_linear
transport = smart
jinja2_extensions = jinja2.ext.do
precedence = all_inventory, groups_inventory, all_plugins_inventory, all_plugins_play,
  groups_plugins_inventory, groups_plugins_play
[ssh_connection]
ssh_args = -o ControlPath=%(directory)s/%%h
[privilege_escalation]
become_method = sudo
become = False # for now
[galaxy_server.hub]
token = hush
[community.sops]
age_keyfile = key.txt
"""


def config_of(text):
    Path("ansible.cfg").write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_config()


def test_the_first_file_found_is_the_only_one_read(tmp_path, monkeypatch):
    def user_of(path):
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"[defaults]\nremote_user = {path.parent.name}")
        return load_config().remote_user

    assert user_of(tmp_path / "home/.ansible.cfg") == "home"
    assert user_of(tmp_path / "ansible.cfg") == tmp_path.name
    monkeypatch.setenv("ANSIBLE_CONFIG", "named")
    assert "cannot be read" in load_config().warnings[0].message
    assert user_of(tmp_path / "named/ansible.cfg") == "named"
    monkeypatch.setenv("ANSIBLE_REMOTE_USER", "variable")
    assert load_config().remote_user == "variable"
    assert load_config({"remote_user": ("--user", "flag")}).remote_user == "flag"


def test_a_folder_that_anyone_may_write_to_is_not_trusted(tmp_path, monkeypatch):
    tmp_path.chmod(0o777)
    config = config_of("[defaults]\ninventory = hosts\nvault_password_file = run-me")
    assert (config.file, config.vault_password_file, config.inventory_withheld) == (None, None, True)
    assert "anyone may write" in config.warnings[0].message
    monkeypatch.setenv("ANSIBLE_CONFIG", "ansible.cfg")
    assert load_config().inventory == (tmp_path / "hosts",)


def test_settings_for_ssh_speed_and_display_pass_in_silence():
    config = config_of(HARMLESS)
    assert (config.warnings, config.strategy, config.become) == ([], "linear", False)


@pytest.mark.parametrize("ending", ["\r\n", "\r"])
def test_a_file_from_another_editor(ending):
    text = "\ufeff[defaults]\nremote_user=a\n[defaults]\nREMOTE_USER = b \n".replace("\n", ending)
    assert config_of(text).remote_user == "b"


@pytest.mark.parametrize(
    ("line", "warning"),
    [
        ("log_path = x.log", "`log_path` has no effect"),
        ("jinja2_extensions = jinja2.ext.do,jinja2.ext.i18n", "`jinja2_extensions` has no effect"),
        ("inventroy = hosts", "did you mean `inventory`"),
        ("become = true", "it belongs in [privilege_escalation]"),
        ("force_handlers = true # always", "`force_handlers` counts as false"),
        ("inventory = hosts # ours", "part of `inventory`"),
        ("[default]\ninventory = hosts", "it belongs in [defaults]"),
        ("[our_plugin]\nregion = eu", "has no effect unless a plugin reads it"),
    ],
)
def test_what_has_no_effect_is_named(line, warning):
    (found,) = config_of(f"[defaults]\n{line}").warnings
    assert warning in found.message


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("precedence = groups_inventory", "`precedence` would change results"),
        ("playbook_vars_root = all", "`playbook_vars_root` would change results"),
        ("poll_interval = 0", "`poll_interval` would change results"),
        ("strategy = debug", "must be one of linear, free, host_pinned"),
        ("transport = docker", "must be one of ssh, local"),
        ("task_timeout = 1m", "whole number of seconds"),
        ("inventory_ignore_patterns = (", "`\\(` is none"),
        ("ansible_managed = {date}", "no other braces"),
        ("just words", "no setting"),
    ],
)
def test_what_would_change_results_is_refused_at_its_line(line, message):
    with pytest.raises(KplayError, match=message) as caught:
        config_of(f"# Ours.\n[defaults]\n{line}")
    assert getattr(caught.value, "errors", [caught.value])[0].position.line == 3


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("forks = 5", "in no section"),
        ("[defaults]".encode("utf-16"), "not UTF-8"),
        (b"#" * 2**21, "is no config"),
    ],
    ids=["no section", "UTF-16", "huge"],
)
def test_a_file_that_cannot_be_read(content, message):
    with pytest.raises(KplayError, match=message):
        config_of(content)


def test_a_variable_is_refused_like_its_setting(monkeypatch):
    monkeypatch.setenv("ANSIBLE_PLAYBOOK_VARS_ROOT", "bottom")
    with pytest.raises(KplayError, match="`ANSIBLE_PLAYBOOK_VARS_ROOT` would change results"):
        load_config()
