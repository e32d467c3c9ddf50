"""The settings that kplay does not honour: which it passes over, warns of, or refuses."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from runner.config.config_file import Entry
from runner.config.values import boolean, text, words

# Whole sections for connections, sudo and its kin, fact caches, the display and ansible-galaxy.
_SECTIONS_WITHOUT_EFFECT = re.compile(
    r"(\w+_)?connection|\w+_become_plugin|accelerate|winrm|powershell|colors|diff|callback_\w+|ara|galaxy.*"
)
# Ansible's plugins read their own sections, when they run under the user's Ansible.
_PLUGIN_SECTIONS = re.compile(r"\w+\.[\w.]+|(lookup|inventory|vars)_\w+|\w+_(lookup|inventory|collection)")

_CONNECTING = """
    ask_pass ask_sudo_pass ask_su_pass become_password_file become_plugins cliconf_plugins
    connection_password_file connection_plugins host_key_checking httpapi_plugins netconf_plugins
    network_group_modules private_key_file remote_port terminal_plugins timeout use_persistent_connections
    su sudo_exe sudo_flags admin_users allow_world_readable_tmpfiles async_dir common_remote_group
    interpreter_python keep_remote_files local_tmp module_compression module_lang module_set_locale
    remote_tmp system_tmpdirs win_async_startup_timeout privilege_escalation.agnostic_become_prompt
    privilege_escalation.become_allow_same_user privilege_escalation.become_ask_pass
    privilege_escalation.become_exe privilege_escalation.become_flags privilege_escalation.become_method
    selinux.libvirt_lxc_noseclabel
"""
_SPEED = """
    cache_plugins fact_caching fact_caching_connection fact_caching_prefix fact_caching_timeout forks
    internal_poll_interval old_plugin_cache_clear pipelining strategy_plugins inventory.cache
    inventory.cache_connection inventory.cache_plugin inventory.cache_prefix inventory.cache_timeout
"""
_DISPLAY = """
    action_warnings bin_ansible_callbacks callback_format_pretty callback_plugins callback_result_format
    callback_result_indentation callback_whitelist callbacks_enabled check_mode_markers command_warnings
    cow_selection cow_whitelist cowpath cowsay_enabled_stencils debug deprecation_warnings devel_warning
    display_args_to_stdout display_failed_stderr display_ok_hosts display_skipped_hosts display_traceback
    force_color localhost_warning log_filter log_verbosity max_diff_size no_target_syslog nocolor nocows
    show_per_host_start show_task_path_on_failure stdout_callback syslog_facility system_warnings
    show_custom_stats target_log_info verbose_to_stderr verbosity inventory.inventory_unparsed_warning
"""
# For Ansible's other commands; or, like `jinja2_native`, of no consequence in Ansible 2.19 itself.
_NOT_FOR_A_RUN = """
    allow_unsafe_lookups doc_fragment_plugins docsite_root_url editor error_on_undefined_vars jinja2_native
    module_args module_name null_representation pager playbook_dir retry_files_save_path
    task_debugger_ignore_errors validate_action_group_metadata vault_encrypt_identity vault_encrypt_salt
    inventory.export jinja2.dont_type_filters
"""
_FOR_THE_USERS_ANSIBLE = """
    collections_on_ansible_version_mismatch collections_scan_sys_path module_ignore_exts run_vars_plugins
"""
WITHOUT_EFFECT = frozenset(
    key if "." in key else f"defaults.{key}"
    for key in (_CONNECTING + _SPEED + _DISPLAY + _NOT_FOR_A_RUN + _FOR_THE_USERS_ANSIBLE).split()
)


@dataclass(frozen=True, slots=True)
class Unsupported:
    variable: str | None
    matters: Callable[[Entry], bool]  # False for a value that asks for what kplay does anyway.
    instead: str  # What kplay does.
    refused: bool = False


def _is_set(entry: Entry) -> bool:
    return bool(entry.text)


def _is_off(entry: Entry) -> bool:
    return not boolean(entry)


def _is(*values: str) -> Callable[[Entry], bool]:
    return lambda entry: text(entry) in values


def _goes_beyond(*known: str) -> Callable[[Entry], bool]:
    return lambda entry: any(word.rpartition(".")[2] not in known for word in words(entry))


def _differs_from(*usual: str) -> Callable[[Entry], bool]:
    return lambda entry: words(entry) != usual


_PRECEDENCE = (
    *("all_inventory", "groups_inventory", "all_plugins_inventory"),
    *("all_plugins_play", "groups_plugins_inventory", "groups_plugins_play"),
)
UNSUPPORTED: Mapping[str, Unsupported] = {
    "defaults.precedence": Unsupported(
        "ANSIBLE_PRECEDENCE",
        _differs_from(*_PRECEDENCE),
        "ranks group variables in Ansible's default order",
        refused=True,
    ),
    "defaults.playbook_vars_root": Unsupported(
        "ANSIBLE_PLAYBOOK_VARS_ROOT",
        _is("all", "bottom"),
        "reads group_vars and host_vars beside the play's own playbook only",
        refused=True,
    ),
    "defaults.yaml_valid_extensions": Unsupported(
        "ANSIBLE_YAML_FILENAME_EXT",
        lambda entry: set(words(entry)) != {".yml", ".yaml", ".json"},
        "reads variables from .yml, .yaml and .json files",
        refused=True,
    ),
    "defaults.facts_modules": Unsupported(
        "ANSIBLE_FACTS_MODULES",
        _goes_beyond("smart", "setup"),
        "gathers facts with `setup` alone",
        refused=True,
    ),
    "defaults.poll_interval": Unsupported(
        "ANSIBLE_POLL_INTERVAL", _is("0"), "waits for an `async` task that has no `poll: 0`", refused=True
    ),
    "defaults.jinja2_extensions": Unsupported(
        "ANSIBLE_JINJA2_EXTENSIONS",
        _goes_beyond("do", "loopcontrols", "with_", "autoescape"),
        "has only jinja2.ext.do and jinja2.ext.loopcontrols, so a template with another's tags fails",
    ),
    "defaults.allow_embedded_templates": Unsupported(
        "ANSIBLE_ALLOW_EMBEDDED_TEMPLATES", _is_off, "renders a template that a condition or a lookup quotes"
    ),
    "defaults.duplicate_dict_key": Unsupported(
        "ANSIBLE_DUPLICATE_YAML_DICT_KEY", _is("warn", "ignore"), "refuses a duplicate key in YAML"
    ),
    "defaults.invalid_task_attribute_failed": Unsupported(
        "ANSIBLE_INVALID_TASK_ATTRIBUTE_FAILED", _is_off, "refuses a keyword that it does not know"
    ),
    "defaults.enable_task_debugger": Unsupported("ANSIBLE_ENABLE_TASK_DEBUGGER", boolean, "has no debugger"),
    "defaults.log_path": Unsupported("ANSIBLE_LOG_PATH", _is_set, "keeps a run's results with --report FILE"),
    "defaults.retry_files_enabled": Unsupported(
        "ANSIBLE_RETRY_FILES_ENABLED", boolean, "writes no retry file"
    ),
    "defaults.vault_id_match": Unsupported(
        "ANSIBLE_VAULT_ID_MATCH", boolean, "tries every password on a vault"
    ),
    "defaults.plugin_filters_cfg": Unsupported(None, _is_set, "rejects none of its own modules"),
    "defaults.module_strict_utf8_response": Unsupported(
        "ANSIBLE_MODULE_STRICT_UTF8_RESPONSE", boolean, "accepts a result that is not UTF-8"
    ),
    "defaults.python_module_rlimit_nofile": Unsupported(
        "ANSIBLE_PYTHON_MODULE_RLIMIT_NOFILE", _differs_from("0"), "leaves the limit on open files as it is"
    ),
    "inventory.host_pattern_mismatch": Unsupported(
        "ANSIBLE_HOST_PATTERN_MISMATCH", _is("error"), "goes on after a play that matches no host"
    ),
    "selinux.special_context_filesystems": Unsupported(
        "ANSIBLE_SELINUX_SPECIAL_FS", _is_set, "has no such list for its own modules"
    ),
}


def has_no_effect(entry: Entry) -> bool:
    return entry.name in WITHOUT_EFFECT or bool(_SECTIONS_WITHOUT_EFFECT.fullmatch(entry.section))


def is_for_a_plugin(entry: Entry) -> bool:
    """Whether the user's Ansible reads it, as it finds or runs a plugin."""
    named = _FOR_THE_USERS_ANSIBLE.split()
    return entry.name.removeprefix("defaults.") in named or (
        bool(_PLUGIN_SECTIONS.fullmatch(entry.section)) and not has_no_effect(entry)
    )
