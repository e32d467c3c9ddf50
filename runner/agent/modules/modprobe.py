"""Load or unload a kernel module, now and at boot.

A module that is built into the kernel counts as loaded. `-` and `_` in a name mean the same.
The node needs no `modprobe` program. Where /etc is part of a read-only image, `persistent` writes nothing.
"""

import os
import shlex
from collections.abc import Callable
from typing import Any, Literal

from runner.agent.blockers import MISSING_KERNEL_MODULE
from runner.agent.context import Context
from runner.agent.host import commands, kernel_modules
from runner.agent.host.files.diffs import fields_diff
from runner.agent.host.files.entry_lines import join_lines, read_lines, single_line
from runner.agent.host.files.folders import combined
from runner.agent.host.files.operations import read_text, write_file
from runner.agent.host.kernel_modules import canonical, is_loaded
from runner.agent.host.platform import PLATFORM
from runner.agent.result import Failure, Result
from runner.agent.spec import Parameters, param
from runner.agent.traits import Traits

TRAITS = Traits(collection="community.general")
EXAMPLE = """
- name: Load iscsi_tcp, now and at boot
  modprobe:
    name: iscsi_tcp
    persistent: present
"""
RETURNS = {"name": "The module.", "params": "Its parameters.", "state": "The state asked for."}

_LOAD_FOLDER = "/etc/modules-load.d"
_OPTIONS_FOLDER = "/etc/modprobe.d"

Files = dict[str, list[str]]


class Params(Parameters):
    name: str = param("The module.")
    state: Literal["present", "absent"] = param("Whether it is loaded.", "present")
    params: str = param("Its parameters, as `a=1 b=2`. A loaded module is not loaded again for them.", "")
    persistent: Literal["disabled", "present", "absent"] = param(
        "`present` lists the module in /etc/modules-load.d and its `params` in /etc/modprobe.d. "
        "`absent` comments those lines out. `disabled` leaves both folders alone.",
        "disabled",
    )

    rules = (single_line("params"),)


def run(params: Params, context: Context) -> Result:
    if params.name.split() != [params.name] or params.name.startswith("-") or "/" in params.name:
        raise Failure(
            f"{params.name!r} is not the name of a kernel module", "Give one name, and loop for more."
        )
    try:
        shlex.split(params.params)
    except ValueError as error:
        raise Failure(f"`params` cannot be split into words: {error}", "Balance its quotes.") from None
    steps = [_load(params, context) if params.state == "present" else _unload(params.name, context)]
    if params.persistent == "present" and params.state == "present" and PLATFORM.image_owns(_LOAD_FOLDER):
        context.lost_at_boot.append(f"kernel module {params.name}")
    elif params.persistent != "disabled":
        steps += _persist(params, context)
    result = combined(steps)
    result.values = {"name": params.name, "params": params.params, "state": params.state}
    return result


def _is_built_in(name: str) -> bool:
    listed = canonical(read_text(f"{kernel_modules.folder()}/modules.builtin") or "")
    in_sysfs = os.path.isdir(f"/sys/module/{canonical(name)}") and not is_loaded(name)
    return in_sysfs or f"/{canonical(name)}.ko\n" in listed


def _no_such_module(name: str, said: str = "", **values: Any) -> Failure:
    system = PLATFORM.immutable
    return Failure(
        said or f"there is no kernel module `{name}`",
        system.remedy if system else f"Install the package that has it for kernel {os.uname().release}.",
        name=name,
        blocked_by=MISSING_KERNEL_MODULE,
        **values,
    )


def _require_permission(verb: str, name: str) -> None:
    if not PLATFORM.may_load_modules:
        system = PLATFORM.immutable
        raise Failure(
            f"cannot {verb} `{name}`: this node gives no pod the capability CAP_SYS_MODULE",
            (system and system.module_remedy) or "Do it in the node's own configuration.",
            name=name,
        )


def _steps_to_load(modprobe: str, name: str) -> str:
    """Empty if there are none, as for the alias of a loaded module."""
    plan = commands.run([modprobe, "--dry-run", "--verbose", name])
    if plan.rc:
        raise _no_such_module(name, plan.stderr.strip(), **plan._asdict())
    return plan.stdout.strip()


def _load(params: Params, context: Context) -> Result:
    name = params.name
    if is_loaded(name) or _is_built_in(name):
        return Result()
    modprobe = commands.which("modprobe")
    if not (_load_with(modprobe, params, context) if modprobe else _load_directly(params, context)):
        return Result()
    return Result(True, diffs=[fields_diff(name, {"loaded": "no"}, {"loaded": "yes"})])


def _load_with(modprobe: str, params: Params, context: Context) -> bool:
    name = params.name
    if not (steps := _steps_to_load(modprobe, name)):
        return False
    if "insmod " in steps:
        _require_permission("load", name)
    if not context.check:
        commands.run_checked([modprobe, name, *shlex.split(params.params)])
        if not is_loaded(name) and (steps := _steps_to_load(modprobe, name)):
            context.warn(f"`{name}` is still not loaded, because a rule in modprobe.d says: {steps}")
            return False
    return True


def _load_directly(params: Params, context: Context) -> bool:
    index = kernel_modules.Index(kernel_modules.folder())
    if not (meant := index.resolve(params.name)):
        raise _no_such_module(params.name)
    modules = [module for module in meant if not is_loaded(module)]
    for each in (each for module in modules for each in index.needs(module) if not is_loaded(each)):
        if rule := index.install_rule(each):
            raise Failure(
                f"`{each}` is not loaded, because a rule in modprobe.d says: install {rule}",
                "Remove that rule. Only the program `modprobe` can follow it, and the node has none.",
            )
    for module in modules:
        _require_permission("load", params.name)
        if not context.check:
            index.load(module, params.params)
    return bool(modules)


def _unload(name: str, context: Context) -> Result:
    if _is_built_in(name):
        raise Failure(f"`{name}` is built into the kernel, so it cannot be unloaded", name=name)
    if not is_loaded(name):
        return Result()
    _require_permission("unload", name)
    if not context.check:
        if modprobe := commands.which("modprobe"):
            commands.run_checked([modprobe, "--remove", name])
        else:
            kernel_modules.unload(name)
    return Result(True, diffs=[fields_diff(name, {"loaded": "yes"}, {"loaded": "no"})])


def _persist(params: Params, context: Context) -> list[Result]:
    name, wanted = canonical(params.name), params.params.split()

    def lists(line: str) -> bool:
        return canonical(line.partition("#")[0]).split() == [name]

    def configures(line: str) -> bool:
        return canonical(line).split()[:2] == ["options", name]

    loads, options = _read_folder(_LOAD_FOLDER), _read_folder(_OPTIONS_FOLDER)
    edits: Files = {}
    if params.persistent == "absent":
        edits = _commented_out(loads, lists) | _commented_out(options, configures)
    else:
        if not any(lists(line) for lines in loads.values() for line in lines):
            path = f"{_LOAD_FOLDER}/{params.name}.conf"
            edits[path] = [*loads.get(path, []), params.name]
        found = {
            word
            for lines in options.values()
            for line in filter(configures, lines)
            for word in line.split()[2:]
        }
        if wanted and found != set(wanted):
            path = f"{_OPTIONS_FOLDER}/{params.name}.conf"
            edits |= _commented_out(options, configures)
            edits[path] = [line for line in options.get(path, []) if not configures(line)]
            edits[path] += [f"options {params.name} {word}" for word in wanted]
    return [
        write_file(context, path, join_lines(lines), default_mode=0o644, make_parents=True)
        for path, lines in edits.items()
    ]


def _read_folder(folder: str) -> Files:
    names = sorted(os.listdir(folder)) if os.path.isdir(folder) else []
    return {f"{folder}/{name}": read_lines(f"{folder}/{name}") for name in names if name.endswith(".conf")}


def _commented_out(files: Files, matches: Callable[[str], bool]) -> Files:
    return {
        path: [f"#{line}" if matches(line) else line for line in lines]
        for path, lines in files.items()
        if any(map(matches, lines))
    }
