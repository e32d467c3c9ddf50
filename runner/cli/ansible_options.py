"""The flags of ansible-playbook that override ansible.cfg, and those that kplay accepts without effect."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from runner.config import AnsibleConfig

_OVERRIDES = "kplay.overrides"
_CONFIG = "kplay.config"


def _override(setting: str, *names: str, **attributes: Any) -> Any:
    def note(context: click.Context, _parameter: click.Parameter, value: Any) -> None:
        if value:
            text = ":".join(value) if isinstance(value, tuple) else str(value)
            context.meta.setdefault(_OVERRIDES, {})[setting] = (names[-1], text)

    return click.option(*names, callback=note, expose_value=False, **attributes)


def _refuse_step(_context: click.Context, _parameter: click.Parameter, given: bool) -> None:
    if given:
        raise click.UsageError("kplay has no --step: try --check, or --tags and --start-at-task")


def _without_effect(*names: str, **attributes: Any) -> Any:
    return click.option(*names, expose_value=False, hidden=True, **attributes)


PLAYBOOK_FLAGS = (
    _override(
        "become", "-b", "--become", is_flag=True, help="Run tasks as --become-user, unless they say not to."
    ),
    _override("become_user", "--become-user", metavar="USER", help="Whom to become.  [default: root]"),
    _override(
        "remote_user", "-u", "--user", metavar="USER", help="Whom other tasks run as.  [default: root]"
    ),
    _override("transport", "-c", "--connection", metavar="NAME", help="`local` runs tasks on this machine."),
    _override(
        "library", "-M", "--module-path", multiple=True, metavar="FOLDER", help="Look here for modules."
    ),
    click.option(
        "-K",
        "--ask-become-pass",
        is_flag=True,
        expose_value=False,
        help="No effect, like ansible-playbook's other flags for sudo and SSH.",
    ),
    _without_effect("-k", "--ask-pass", is_flag=True),
    _without_effect("--flush-cache", is_flag=True),
    _without_effect("--become-method"),
    _without_effect("--become-password-file", "--become-pass-file"),
    _without_effect("--connection-password-file", "--conn-pass-file"),
    _without_effect("--private-key", "--key-file"),
    _without_effect("-T", "--timeout"),
    _without_effect("--ssh-common-args", "--ssh-extra-args", "--sftp-extra-args", "--scp-extra-args"),
    click.option("--step", is_flag=True, expose_value=False, hidden=True, callback=_refuse_step),
)


def ansible_config() -> "AnsibleConfig":
    """That of the running command, read once."""
    from runner.cli.terminal import print_error
    from runner.config import load_config

    meta = click.get_current_context().meta
    if _CONFIG not in meta:
        meta[_CONFIG] = load_config(meta.get(_OVERRIDES))
        if "library" in meta.get(_OVERRIDES, ()):  # So that the user's Ansible looks there too.
            os.environ["ANSIBLE_LIBRARY"] = os.pathsep.join(map(str, dict.fromkeys(meta[_CONFIG].library)))
        for warning in meta[_CONFIG].warnings:
            print_error(warning, "warning")
    config: AnsibleConfig = meta[_CONFIG]
    return config


def forget_ansible_config() -> None:
    """The current folder is another now."""
    click.get_current_context().meta.pop(_CONFIG, None)


def vault_passwords(files: Sequence[Path], identities: Sequence[str], ask: bool) -> tuple[str, ...]:
    given = [*identities, *(f"@{path}" for path in files), *(["prompt"] if ask else [])]
    passwords = [*map(_password, dict.fromkeys(given)), *_configured_passwords(given)]
    return tuple(dict.fromkeys(passwords))


def _configured_passwords(given: Sequence[str]) -> Iterator[str]:
    """One that cannot be had is only a warning, since the playbook may need no vault."""
    from runner.cli.terminal import has_user, print_error
    from runner.model.errors import KplayError

    config = ansible_config()
    wanted = dict.fromkeys(config.vault_identity_list, "vault_identity_list")
    if config.vault_password_file:
        wanted[f"@{config.vault_password_file}"] = "vault_password_file"
    if config.ask_vault_pass:
        wanted["prompt"] = "ask_vault_pass"
    for identity, setting in wanted.items():
        entry = config.origins[setting]
        if identity in given or f"@{entry.text}" in given:
            continue
        try:
            if is_prompt(identity) and not has_user():
                raise KplayError(f"`{entry.key}` asks for a vault password, but there is no terminal")
            yield _password(identity)
        except KplayError as error:
            print_error(KplayError(error.message, error.remedy, entry.position), "warning")


def label_and_source(identity: str) -> tuple[str, str]:
    """Of `SOURCE` or `LABEL@SOURCE`, where the source is a file, a program or `prompt`."""
    label, has_label, source = identity.partition("@")
    return (label, source) if has_label else ("", identity)


def is_prompt(identity: str) -> bool:
    _, source = label_and_source(identity)
    return source in ("prompt", "prompt_ask_vault_pass") and not identity.startswith("@")


def _password(identity: str) -> str:
    from runner.playbook.vault import read_password_file

    label, source = label_and_source(identity)
    if not is_prompt(identity):
        return read_password_file(Path(source), label or ansible_config().vault_identity)
    question = f"Vault password ({label})" if label else "Vault password"
    return str(click.prompt(question, hide_input=True, err=True)).strip()


def expand_limit_files(limit: str) -> str:
    """`@FILE` stands for the file's lines, each a host or a pattern."""
    from runner.cli.terminal import SECRETS
    from runner.playbook.files import Files

    def lines_of(name: str) -> list[str]:
        text = Files(SECRETS).read_source(Path(name).expanduser())
        if lines := [kept for line in text.splitlines() if (kept := line.partition("#")[0].strip())]:
            return lines
        raise click.BadParameter(f"{name} names no host", param_hint="--limit")

    parts = (
        lines_of(part.strip()[1:]) if part.strip().startswith("@") else [part] for part in limit.split(",")
    )
    return ",".join(word for part in parts for word in part)
