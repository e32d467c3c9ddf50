"""Install or remove Python packages with the node's own pip."""

import os
import re
from typing import Literal

from runner.agent.context import Context
from runner.agent.host.packages.changes import Changes
from runner.agent.host.packages.pip_tool import Pip, canonical, create_virtualenv, find_pip
from runner.agent.host.packages.system import split_options
from runner.agent.result import Failure, Result
from runner.agent.spec import HostPath, Parameters, exclusive, one_of, param

EXAMPLE = """
- name: Install a tool into an environment of its own
  pip:
    name: s3cmd==2.4.0
    virtualenv: /opt/s3cmd
    virtualenv_command: python3 -m venv
"""
RETURNS = {
    "cmd": "pip's command line.",
    "name": "The packages, as the task named them.",
    "version": "The version that it asked for.",
    "state": "The state that it asked for.",
    "requirements": "Its requirements file.",
    "virtualenv": "Its virtual environment.",
    "stdout": "What pip printed, if it ran.",
    "stderr": "Its errors and warnings.",
}

_COMMANDS = {
    "present": ["install"],
    "latest": ["install", "--upgrade"],
    "forcereinstall": ["install", "--upgrade", "--force-reinstall"],
    "absent": ["uninstall", "--yes"],
}
_BY_NAME = re.compile(r"([A-Za-z0-9][\w.-]*)\s*((?:[\[<>=!~;][^/@]*)?)")


class Params(Parameters):
    name: list[str] = param("Requirements such as `name` or `name>=1,<2`, paths, or URLs.", [])
    version: str | None = param("The version of a single `name`.", None)
    requirements: str | None = param("A requirements file on the node.", None)
    state: Literal["absent", "forcereinstall", "latest", "present"] = param(
        "`forcereinstall` installs again what is there.", "present"
    )
    virtualenv: HostPath | None = param("A virtual environment to work in. It is made if need be.", None)
    virtualenv_command: HostPath = param("What makes it, such as `python3 -m venv`.", "virtualenv")
    virtualenv_python: str | None = param("The Python that a new one is for.", None)
    virtualenv_site_packages: bool = param("Let a new one see the system's packages.", False)
    executable: HostPath | None = param("The pip to run, if not `pip3`.", None)
    extra_args: str | None = param("More options for pip.", None)
    editable: bool = param("Install a source folder in place.", False)
    chdir: HostPath | None = param("The folder to run pip in.", None)
    umask: str | None = param('The umask to install under, in octal ("0022").', None)
    break_system_packages: bool = param("Permit changes to a Python that the distribution manages.", False)

    rules = (
        one_of("name", "requirements"),
        exclusive("name", "requirements"),
        exclusive("executable", "virtualenv"),
    )


def run(params: Params, context: Context) -> Result:
    if params.umask is None:
        return _converge(params, context)
    if not re.fullmatch(r"[0-7]{1,4}", params.umask):
        raise Failure(f"`umask` must be an octal number, not {params.umask!r}")
    previous = os.umask(int(params.umask, 8))
    try:
        return _converge(params, context)
    finally:
        os.umask(previous)


def _converge(params: Params, context: Context) -> Result:
    wanted = _requirements(params)
    result = Result(
        stdout="", stderr="", name=params.name or None, version=params.version, state=params.state
    )
    result.values |= {"requirements": params.requirements, "virtualenv": params.virtualenv}
    if not (wanted or params.requirements):
        context.warn("`name` lists no package, so pip has nothing to do")
        return result
    home = params.virtualenv and os.path.abspath(os.path.join(params.chdir or "", params.virtualenv))
    if home and not os.path.exists(f"{home}/bin/activate"):
        result.changed = True
        if context.check:
            result.diffs = Changes(new=set(wanted or [str(params.requirements)])).diffs()
            return result
        create_virtualenv(
            home,
            params.virtualenv_command,
            params.virtualenv_python,
            params.virtualenv_site_packages,
            params.chdir,
        )

    pip = Pip(find_pip(params.executable, home), params.chdir, context.check, params.break_system_packages)
    words = [*_COMMANDS[params.state], *split_options("extra_args", params.extra_args)]
    words += ["--requirement", params.requirements] if params.requirements else []
    words += [word for each in wanted for word in (["--editable", each] if params.editable else [each])]
    result.values["cmd"] = pip.argv + words
    before = pip.versions()
    if _plainly_converged(params, wanted, before):
        return result
    if context.check:
        changes = _predict(params, wanted, words, pip, before)
    else:
        done = pip.change(words)
        result.values |= {"stdout": done.stdout, "stderr": done.stderr}
        result.changed |= bool(re.search(r"Successfully (un)?installed", done.stdout))
        changes = Changes.between(_lines(before), _lines(pip.versions()))
    result.changed |= bool(changes) or params.state == "forcereinstall"
    result.diffs = changes.diffs()
    return result


def _requirements(params: Params) -> list[str]:
    """The commas in `name>=1,<2` were read as those of a list."""
    wanted: list[str] = []
    for part in filter(None, map(str.strip, params.name)):
        if wanted and (part[0] in "<>=!~" or wanted[-1].count("[") > wanted[-1].count("]")):
            wanted[-1] += f",{part}"
        elif part.startswith("-"):
            raise Failure(f"{part!r} is not a package name", "Options go in `extra_args`.")
        else:
            wanted.append(part)
    if not params.version:
        return wanted
    if len(wanted) != 1 or set(wanted[0]) & set("<>=") or params.state == "latest":
        raise Failure("`version` needs one `name` that has no version, and a state other than `latest`")
    return [wanted[0] + ("" if params.version[0] in "<>=!~" else "==") + params.version]


def _lines(versions: dict[str, str]) -> list[str]:
    return [f"{name}=={version}" for name, version in versions.items()]


def _by_name(wanted: list[str]) -> list[tuple[str, str]]:
    """Each name and its constraint, or nothing if only pip can tell what some requirement is."""
    matches = [_BY_NAME.fullmatch(each) for each in wanted if not each.endswith((".whl", ".gz", ".zip"))]
    named = [(canonical(match[1]), match[2].replace(" ", "")) for match in matches if match]
    return named if len(named) == len(wanted) else []


def _plainly_converged(params: Params, wanted: list[str], installed: dict[str, str]) -> bool:
    named = _by_name(wanted)
    if not named or params.extra_args or params.editable:  # An option may upgrade, or install elsewhere.
        return False
    if params.state == "absent":
        return not any(name in installed for name, _ in named)
    return params.state == "present" and all(
        name in installed and constraint in ("", f"=={installed[name]}") for name, constraint in named
    )


def _predict(
    params: Params, wanted: list[str], words: list[str], pip: Pip, installed: dict[str, str]
) -> Changes:
    """Builds nothing, since that would run a package's code. Where pip cannot tell, it is a change."""
    names = [name for name, _ in _by_name(wanted)]
    listed = set(wanted or [str(params.requirements)])
    if params.state == "absent":
        found = {name: installed[name] for name in names if name in installed}
        return Changes(gone=set(_lines(found)) if names else listed)
    if (wanted and not names) or params.editable:
        return Changes(new=listed)
    done = pip.ask(
        *words, "--dry-run", "--only-binary=:all:", *(["--no-index"] * (params.state == "present"))
    )
    if done.rc:
        return Changes(new=listed)
    planned = " ".join(re.findall(r"^Would install (.*)", done.stdout, re.M)).split()
    after = installed | {canonical(each.rpartition("-")[0]): each.rpartition("-")[2] for each in planned}
    return Changes.between(_lines(installed), _lines(after))
