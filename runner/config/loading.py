"""Gives each entry of ansible.cfg, and each of Ansible's environment variables, its due."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from runner.config import values
from runner.config.config_file import Entry, find_config, names_inventory, read_entries
from runner.config.other_settings import UNSUPPORTED, WITHOUT_EFFECT, has_no_effect, is_for_a_plugin
from runner.config.settings import SETTINGS, AnsibleConfig
from runner.model.errors import KplayError, LoadErrors, near_miss

_KNOWN = [*(key for setting in SETTINGS.values() for key in setting.keys), *UNSUPPORTED, *WITHOUT_EFFECT]
_PLAY_KEYWORDS = ("fact_path", "gather_subset", "gather_timeout")  # Settings too, in older versions.
_COMMENT_REMEDY = "Put the comment on a line of its own, or start it with `;`."


def load_config(flags: Mapping[str, tuple[str, str]] | None = None) -> AnsibleConfig:
    """`flags` override settings, each with its own name and value. Raises for what kplay cannot honour."""
    search = find_config()
    entries = read_entries(search.found) if search.found else {}
    errors: list[KplayError] = []
    warnings = [*search.warnings, *_unknown(entries)]
    chosen: dict[str, Any] = {}
    origins = {}
    for name, setting in SETTINGS.items():
        configured = _winner(entries, setting.keys, setting.variable)
        if entry := Entry(*flags[name]) if flags and name in flags else configured:
            try:
                chosen[name], origins[name] = setting.read(entry), entry
            except ValueError as error:
                remedy = _COMMENT_REMEDY if _has_comment(entry) else "Change it, or remove it."
                errors.append(KplayError(f"`{entry.key}` must be {error}", remedy, entry.position))
            else:
                warnings += _misread(entry, chosen[name])
            if name == "library" and entry is not configured:  # -M adds its folders to the others.
                chosen[name] += setting.read(configured) if configured else AnsibleConfig().search_path(name)
    for problem, refused in _unsupported(entries):
        (errors if refused else warnings).append(problem)
    if errors:
        raise LoadErrors(errors)
    withheld = search.untrusted is not None and names_inventory(search.untrusted)
    return AnsibleConfig(search.found, entries, origins, warnings, withheld, **chosen)


def _winner(entries: Mapping[str, Entry], keys: Sequence[str], variable: str | None) -> Entry | None:
    if variable and variable in os.environ:
        return Entry(variable, os.environ[variable])
    return next((entries[key] for key in reversed(keys) if key in entries), None)


def _unsupported(entries: Mapping[str, Entry]) -> Iterator[tuple[KplayError, bool]]:
    for key, setting in UNSUPPORTED.items():
        if (entry := _winner(entries, [key], setting.variable)) and setting.matters(entry):
            verdict = "would change results, and is refused" if setting.refused else "has no effect"
            remedy = "Remove it, or name another file with ANSIBLE_CONFIG." if setting.refused else None
            message = f"`{entry.key}` {verdict}: kplay {setting.instead}"
            yield KplayError(message, remedy, entry.position), setting.refused


def _has_comment(entry: Entry) -> bool:
    return bool(entry.position and re.search(r"\s#", entry.text))


def _misread(entry: Entry, value: object) -> Iterator[KplayError]:
    """For a value that Ansible, and so kplay, reads otherwise than its author meant."""
    if value is False and entry.text.partition("#")[0].strip().lower() not in values.FALSE:
        remedy = _COMMENT_REMEDY if _has_comment(entry) else "Write true or false, with no quotes."
        yield KplayError(f"`{entry.key}` counts as false, as it does in Ansible", remedy, entry.position)
    elif value is not False and _has_comment(entry) and entry.key != "ansible_managed":
        message = f"the `#` and what follows it are part of `{entry.key}`, as they are in Ansible"
        yield KplayError(message, _COMMENT_REMEDY, entry.position)


def _unknown(entries: Mapping[str, Entry]) -> Iterator[KplayError]:
    for entry in entries.values():
        if entry.name not in _KNOWN and not has_no_effect(entry) and not is_for_a_plugin(entry):
            homes = [name.rpartition(".")[0] for name in _KNOWN if name.endswith(f".{entry.key}")]
            beside = [name.rpartition(".")[2] for name in _KNOWN if name.startswith(f"{entry.section}.")]
            hint = f"; it belongs in [{homes[0]}]" if homes else near_miss(entry.key, beside)
            if not (homes or beside):
                hint = " unless a plugin reads it"
            if entry.key in _PLAY_KEYWORDS:
                hint = "; write it on the play"
            message = f"`{entry.key}` in [{entry.section}] is no setting of Ansible 2.19, and has no effect"
            # No position, whose excerpt would show the value: it may be some tool's token.
            yield KplayError(f"{entry.position}: {message}{hint}")
