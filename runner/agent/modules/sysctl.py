"""Set a kernel parameter in a sysctl file, and in the running kernel.

The node needs no `sysctl` program. A value that the kernel refuses is not written to the file.
Where the file is part of a read-only image, only the kernel is set, until the next boot.
"""

import os
from contextlib import suppress
from typing import Literal

from runner.agent.context import Context
from runner.agent.convert import to_bool
from runner.agent.host.files.diffs import fields_diff
from runner.agent.host.files.entry_lines import join_lines, read_lines, single_line
from runner.agent.host.files.operations import read_text, write_file
from runner.agent.host.platform import PLATFORM
from runner.agent.result import Failure, Missing, Result
from runner.agent.spec import HostPath, Parameters, param, required_if
from runner.agent.traits import Traits

TRAITS = Traits(collection="ansible.posix")
EXAMPLE = """
- name: Forward IPv4
  sysctl:
    name: net.ipv4.ip_forward
    value: "1"
    sysctl_file: /etc/sysctl.d/90-kubernetes.conf
"""
RETURNS: dict[str, str] = {}


class Params(Parameters):
    name: str = param("The key, such as `vm.swappiness`.", aliases=("key",))
    value: str = param("Its value. True and false become 1 and 0.", "", aliases=("val",))
    state: Literal["present", "absent"] = param("Whether the file has the key.", "present")
    sysctl_file: HostPath = param("The file to edit.", "/etc/sysctl.conf")
    reload: bool = param("Load the whole file if it changed, or if the kernel has another value.", True)
    sysctl_set: bool = param(
        "Set this one key in the kernel if it has another value, even without `reload`.", False
    )
    ignoreerrors: bool = param("Pass over keys that the kernel does not have.", False)

    rules = (required_if("state", "present", "value"), single_line("name", "value"))


def run(params: Params, context: Context) -> Result:
    name = params.name.strip()
    value = _normalised(params.value) if params.state == "present" else None
    if not name or "=" in name or value == "":
        raise Failure("`name` must be one key, and `value` must not be blank")
    lines = read_lines(params.sysctl_file)
    stored = _settings(lines).get(name)
    stale = stored is not None if value is None else (stored or "").split() != value.split()
    result = Result()
    if value is not None and (params.reload or params.sysctl_set):
        result = _set_live(name, value, lines, params, context)
    if (params.reload or params.sysctl_set) and value is not None and PLATFORM.image_owns(params.sysctl_file):
        context.lost_at_boot += [f"sysctl {name}"] if stale else []
        return result
    if stale:
        lines = _edited(lines, name, value)
        result.diffs += write_file(context, params.sysctl_file, join_lines(lines)).diffs
        result.changed = True
    if result.changed and params.reload and not context.check:
        _load(lines, params)
    return result


def _normalised(value: str) -> str:
    with suppress(ValueError):
        return str(int(to_bool(value)))
    return value.strip()


def _entry(line: str) -> tuple[str, str] | None:
    key, equals, value = line.strip().partition("=")
    return (key.strip(), value.strip()) if equals and not key.startswith(("#", ";")) else None


def _settings(lines: list[str]) -> dict[str, str]:
    return dict(filter(None, map(_entry, lines)))


def _edited(lines: list[str], name: str, value: str | None) -> list[str]:
    """Each key once, as `key=value`, like Ansible. A repeated key keeps its last value: the one in force."""
    pending = {**_settings(lines), name: value}
    edited = []
    for line in [*lines, f"{name}="]:
        if not (entry := _entry(line)):
            edited.append(line.strip())
        elif (setting := pending.pop(entry[0], None)) is not None:
            edited.append(f"{entry[0]}={setting}")
    return edited


def _paths(key: str, lines: list[str]) -> list[str]:
    """In a dotted key, a slash stands for a dot, as in net.ipv4.conf.eth0/100.rp_filter.

    A glob leaves out the keys that one of the file's `lines` names in full.
    """
    key = key.removeprefix("-")
    dotted = "/" not in key.partition(".")[0]
    path = os.path.normpath("/proc/sys/" + (key.translate(str.maketrans("./", "/.")) if dotted else key))
    if not path.startswith("/proc/sys/"):
        return []
    if "*" in path:
        from glob import glob

        keys = (line.partition("=")[0].strip() for line in lines)
        named = (each for other in keys if "*" not in other for each in _paths(other, []))
        return sorted(set(glob(path)).difference(named))
    return [path] if os.path.isfile(path) else []


def _live(path: str) -> str:
    try:
        return " ".join((read_text(path) or "").split())
    except OSError:  # Some keys can only be written.
        return ""


def _write(path: str, value: str) -> None:
    with open(path, "wb", buffering=0) as file:
        file.write(f"{value}\n".encode(errors="surrogateescape"))


def _set_live(name: str, value: str, lines: list[str], params: Params, context: Context) -> Result:
    if not _paths(name, []) and not params.ignoreerrors and not name.startswith("-"):
        message = f"the kernel has no sysctl key `{name}`"
        if params.reload:
            raise Missing(message, "Load the kernel module that provides it, or set `ignoreerrors: true`.")
        context.warn(message)
    result = Result()
    for path in _paths(name, lines):
        if (live := _live(path)).split() != value.split():
            result.changed = True
            result.diffs.append(fields_diff(path, {name: live}, {name: value}))
            try:
                if not context.check:
                    _write(path, value)
            except OSError as error:
                raise Failure(f"the kernel refused {name}={value}: {error.strerror}") from None
    return result


def _load(lines: list[str], params: Params) -> None:
    """What `sysctl -p` does. A `-` before a key lets it fail."""
    problems = []
    for key, value in _settings(lines).items():
        paths = _paths(key, lines)
        if not paths and not params.ignoreerrors and "*" not in key:
            problems.append((key, "the kernel has no such key"))
        for path in paths:
            try:
                if _live(path).split() != value.split():
                    _write(path, value)
            except OSError as error:
                problems.append((key, str(error.strerror)))
    if reasons := [f"{key}: {reason}" for key, reason in problems if not key.startswith("-")]:
        raise Failure(
            f"cannot load all of {params.sysctl_file}: {'; '.join(reasons)}", "Correct those keys there."
        )
