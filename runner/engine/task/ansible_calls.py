"""Adds to a call what it takes to run one of Ansible's modules."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import PurePosixPath
from shlex import join, split

from runner.agent.ansible.payload import Launch
from runner.ansible.modules import AnsibleModule
from runner.engine.state.run_context import RunContext
from runner.model.calls import ModuleCall
from runner.model.errors import KplayError
from runner.model.source import position_of
from runner.template import Scope

REQUIREMENTS = "kplay_module_requirements"
# The file systems on which a file keeps the SELinux label of its mount.
_SPECIAL_FILE_SYSTEMS = ["fuse", "nfs", "vboxsf", "ramfs", "9p", "vfat", "virtiofs"]


def with_code(
    call: ModuleCall, module: AnsibleModule, run: RunContext, target: Scope, *, in_loop: bool
) -> ModuleCall:
    """`target` has the variables of the host on which the module runs."""
    registry = run.registry
    code = registry.ansible.code(module)
    launch = Launch(
        style=code.style,
        is_python=code.is_python,
        knows_check_mode=code.knows_check_mode,
        interpreter=[] if code.is_python else _interpreter(code.interpreter, target),
        host_python=named_python(target) or join(code.interpreter if code.is_python else ()) or None,
        libraries=list(code.libraries),
        settings={
            "_ansible_module_name": module.name.removeprefix("ansible.legacy."),
            "_ansible_version": registry.ansible.version(),
            "_ansible_verbosity": run.options.verbosity,
            "_ansible_debug": False,
            "_ansible_keep_remote_files": False,
            "_ansible_selinux_special_fs": _SPECIAL_FILE_SYSTEMS,
            "_ansible_shell_executable": str(
                target.get("ansible_shell_executable", run.project.config.executable)
            ),
            "_ansible_syslog_facility": "LOG_USER",
        },
        keeps_invocation=in_loop,
    )
    requirements = _requirements(run, target) if code.is_python else ()
    wheels = partial(run.wheels.bundle, requirements) if requirements else None
    return replace(call, uploads=code.uploads, ansible=launch, wheels=wheels)


def named_python(target: Scope) -> str | None:
    named = str(target.get("ansible_python_interpreter", None) or "")
    return named if named.strip() and not named.startswith("auto") else None


def _interpreter(first_line: Sequence[str], target: Scope) -> list[str]:
    """`ansible_perl_interpreter` and the like replace the program that a script names."""
    if not first_line:
        return []
    named = target.get(f"ansible_{PurePosixPath(first_line[0]).name}_interpreter", None)
    return [*split(str(named)), *first_line[1:]] if named else list(first_line)


def _requirements(run: RunContext, target: Scope) -> tuple[str, ...]:
    value = target.get(REQUIREMENTS, None) or []
    listed = [value] if isinstance(value, str) else value
    if not (isinstance(listed, list | tuple) and all(isinstance(each, str) for each in listed)):
        remedy = "Write each as pip takes it, as in `[cryptography, 'lxml>=5']`."
        raise KplayError(f"`{REQUIREMENTS}` must be a list of names", remedy, position_of(value))
    return tuple(sorted({*run.options.module_requirements, *map(str, listed)}))
