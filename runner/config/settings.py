"""The settings that kplay honours."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from runner.config import values
from runner.config.config_file import Entry
from runner.config.values import boolean, one_of, optional_text, search_path, words
from runner.model.errors import KplayError

_SHARED = Path("/usr/share/ansible")


@dataclass(frozen=True, slots=True)
class Setting:
    read: Callable[[Entry], Any]
    keys: Sequence[str]  # In the file, as `section.key`; a later one wins.
    variable: str | None
    constant: str  # What `ansible-config` and the `config` lookup call it.
    personal: bool  # It says where this machine keeps things, and decides no result.


def _setting(
    default: Any,
    read: Callable[[Entry], Any],
    keys: str,
    variable: str | None,
    constant: str | None = None,
    personal: bool = False,
) -> Any:
    """`variable` is without its `ANSIBLE_`, and a key in [defaults] without its section."""
    named = [key if "." in key else f"defaults.{key}" for key in keys.split()]
    setting = Setting(
        read, named, variable and f"ANSIBLE_{variable}", constant or f"DEFAULT_{variable}", personal
    )
    return field(default=default, metadata={"setting": setting})


def _folders(key: str, constant: str | None = None) -> Any:
    return _setting((), search_path, key, key.upper(), constant, personal=True)


def _plugin_folders(kind: str) -> Any:
    return _folders(f"{kind}_plugins", f"DEFAULT_{kind.upper()}_PLUGIN_PATH")


def _vault(default: Any, read: Callable[[Entry], Any], key: str) -> Any:
    return _setting(default, read, key, key.upper(), personal=True)


_STRATEGY = one_of(
    *("linear", "free", "host_pinned"),
    mitogen="linear",
    mitogen_linear="linear",
    mitogen_free="free",
    mitogen_host_pinned="host_pinned",
)
_TRANSPORT = one_of("ssh", "local", smart="ssh", paramiko="ssh", paramiko_ssh="ssh", mitogen_ssh="ssh")


@dataclass(frozen=True)
class AnsibleConfig:
    """Each field has the name of its key in ansible.cfg. With no arguments, these are Ansible's defaults."""

    file: Path | None = None
    entries: Mapping[str, Entry] = field(default_factory=dict)  # All of the file's, by `section.key`.
    origins: Mapping[str, Entry] = field(default_factory=dict)  # What set each field that is set.
    warnings: Sequence[KplayError] = ()
    inventory_withheld: bool = False  # An ansible.cfg that is not trusted names one.

    inventory: tuple[Path, ...] = _setting(
        (), values.path_list, "inventory", "INVENTORY", "DEFAULT_HOST_LIST", personal=True
    )
    inventory_ignore_extensions: tuple[str, ...] = _setting(
        (".pyc", ".pyo", ".swp", ".bak", "~", ".rpm", ".md", ".txt", ".rst", ".orig", ".cfg", ".retry"),
        words,
        "inventory_ignore_extensions inventory.ignore_extensions",
        "INVENTORY_IGNORE",
        "INVENTORY_IGNORE_EXTS",
    )
    inventory_ignore_patterns: tuple[str, ...] = _setting(
        (),
        values.expressions,
        "inventory_ignore_patterns inventory.ignore_patterns",
        "INVENTORY_IGNORE_REGEX",
        "INVENTORY_IGNORE_PATTERNS",
    )
    enable_plugins: tuple[str, ...] = _setting(
        ("host_list", "script", "auto", "yaml", "ini", "toml"),
        words,
        "inventory.enable_plugins",
        "INVENTORY_ENABLED",
        "INVENTORY_ENABLED",
    )
    any_unparsed_is_failed: bool = _setting(
        False,
        boolean,
        "inventory.any_unparsed_is_failed",
        "INVENTORY_ANY_UNPARSED_IS_FAILED",
        "INVENTORY_ANY_UNPARSED_IS_FAILED",
        personal=True,
    )
    unparsed_is_failed: bool = _setting(
        False,
        boolean,
        "inventory.unparsed_is_failed",
        "INVENTORY_UNPARSED_FAILED",
        "INVENTORY_UNPARSED_IS_FAILED",
        personal=True,
    )
    force_valid_group_names: str = _setting(
        "never",
        one_of("never", "always", ignore="never", silently="always"),
        "force_valid_group_names",
        "TRANSFORM_INVALID_GROUP_CHARS",
        "TRANSFORM_INVALID_GROUP_CHARS",
    )

    become: bool = _setting(False, boolean, "privilege_escalation.become", "BECOME")
    become_user: str = _setting("root", values.text, "privilege_escalation.become_user", "BECOME_USER")
    remote_user: str | None = _setting(None, optional_text, "remote_user", "REMOTE_USER")
    transport: str = _setting("ssh", _TRANSPORT, "transport", "TRANSPORT")
    executable: str = _setting("/bin/sh", values.text, "executable", "EXECUTABLE")

    strategy: str = _setting("linear", _STRATEGY, "strategy", "STRATEGY")
    gathering: str = _setting("implicit", one_of("implicit", "explicit", "smart"), "gathering", "GATHERING")
    force_handlers: bool = _setting(False, boolean, "force_handlers", "FORCE_HANDLERS")
    any_errors_fatal: bool = _setting(
        False, boolean, "any_errors_fatal", "ANY_ERRORS_FATAL", "ANY_ERRORS_FATAL"
    )
    error_on_missing_handler: bool = _setting(
        True, boolean, "error_on_missing_handler", "ERROR_ON_MISSING_HANDLER", "ERROR_ON_MISSING_HANDLER"
    )
    task_timeout: int = _setting(0, values.seconds, "task_timeout", "TASK_TIMEOUT", "TASK_TIMEOUT")
    no_log: bool = _setting(False, boolean, "no_log", "NO_LOG")
    run_tags: tuple[str, ...] = _setting((), words, "tags.run", "RUN_TAGS", "TAGS_RUN")
    skip_tags: tuple[str, ...] = _setting((), words, "tags.skip", "SKIP_TAGS", "TAGS_SKIP")

    hash_behaviour: str = _setting("replace", one_of("replace", "merge"), "hash_behaviour", "HASH_BEHAVIOUR")
    private_role_vars: bool = _setting(False, boolean, "private_role_vars", "PRIVATE_ROLE_VARS")
    inject_facts_as_vars: bool = _setting(
        True, boolean, "inject_facts_as_vars", "INJECT_FACT_VARS", "INJECT_FACTS_AS_VARS"
    )
    allow_broken_conditionals: bool = _setting(
        False, boolean, "allow_broken_conditionals", "ALLOW_BROKEN_CONDITIONALS", "ALLOW_BROKEN_CONDITIONALS"
    )
    jinja2_extensions: tuple[str, ...] = _setting(
        (), words, "jinja2_extensions", "JINJA2_EXTENSIONS", "DEFAULT_JINJA2_EXTENSIONS"
    )
    ansible_managed: str = _setting(
        "Ansible managed", values.managed_text, "ansible_managed", None, "DEFAULT_MANAGED_STR"
    )
    vars_plugins_enabled: tuple[str, ...] = _setting(
        ("host_group_vars",), words, "vars_plugins_enabled", "VARS_ENABLED", "VARIABLE_PLUGINS_ENABLED"
    )

    vault_password_file: Path | None = _vault(None, values.path, "vault_password_file")
    vault_identity_list: tuple[str, ...] = _vault((), words, "vault_identity_list")
    vault_identity: str = _vault("default", values.text, "vault_identity")
    ask_vault_pass: bool = _vault(False, boolean, "ask_vault_pass")

    # The lists of folders are empty unless they are set: `search_path` adds the defaults.
    home: Path | None = _setting(None, values.path, "home", "HOME", "ANSIBLE_HOME", personal=True)
    roles_path: tuple[Path, ...] = _folders("roles_path")
    collections_path: tuple[Path, ...] = _folders("collections_path", "COLLECTIONS_PATHS")
    library: tuple[Path, ...] = _folders("library", "DEFAULT_MODULE_PATH")
    module_utils: tuple[Path, ...] = _folders("module_utils", "DEFAULT_MODULE_UTILS_PATH")
    action_plugins: tuple[Path, ...] = _plugin_folders("action")
    filter_plugins: tuple[Path, ...] = _plugin_folders("filter")
    test_plugins: tuple[Path, ...] = _plugin_folders("test")
    lookup_plugins: tuple[Path, ...] = _plugin_folders("lookup")
    vars_plugins: tuple[Path, ...] = _plugin_folders("vars")
    inventory_plugins: tuple[Path, ...] = _plugin_folders("inventory")

    @property
    def merges_hashes(self) -> bool:
        return self.hash_behaviour == "merge"

    def search_path(self, name: str) -> tuple[Path, ...]:
        """The folders of a setting such as `roles_path`, or else Ansible's default ones."""
        configured: tuple[Path, ...] = getattr(self, name)
        if configured:
            return configured
        if name.endswith("_path"):
            below = name.removesuffix("_path")
        else:
            below = f"plugins/{'modules' if name == 'library' else name.removesuffix('_plugins')}"
        usual = ((self.home or Path.home() / ".ansible") / below, _SHARED / below)
        return (*usual, Path("/etc/ansible/roles")) if name == "roles_path" else usual


SETTINGS: Mapping[str, Setting] = {
    each.name: each.metadata["setting"] for each in fields(AnsibleConfig) if each.metadata
}
