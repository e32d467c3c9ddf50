"""Finds and runs the node's pip, and makes virtual environments."""

import json
import os
import re
from collections.abc import Sequence

from runner.agent.host import commands
from runner.agent.host.commands import Completed
from runner.agent.host.packages.system import flags, split_options
from runner.agent.result import Failure, Missing

_QUIETLY = {"PIP_DISABLE_PIP_VERSION_CHECK": "1", "PIP_NO_INPUT": "1"}
_WRITE_NOTHING = {"PIP_NO_CACHE_DIR": "1", "PYTHONDONTWRITEBYTECODE": "1"}


def canonical(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def find_pip(executable: str | None, virtualenv: str | None) -> list[str]:
    if virtualenv:
        return [commands.require(os.path.join(virtualenv, "bin/python")), "-m", "pip"]
    if executable:
        return [commands.require(executable)]
    if path := commands.which("pip3") or commands.which("pip"):
        return [path]
    raise Missing("the node has no pip", "Install python3-pip in an earlier task.")


def create_virtualenv(
    path: str, command: str, python: str | None, site_packages: bool, cwd: str | None
) -> None:
    program, *words = split_options("virtualenv_command", command) or ["virtualenv"]
    if python and ("venv" in words or program.endswith("pyvenv")):
        raise Failure(
            "`virtualenv_python` does not work with venv", "Name that Python in `virtualenv_command`."
        )
    words += flags(("--system-site-packages", site_packages), (f"--python={python}", python))
    commands.run_checked([commands.require(program), *words, path], cwd=cwd, shielded=True)


class Pip:
    def __init__(self, argv: Sequence[str], cwd: str | None, check: bool, break_system: bool) -> None:
        self.argv = list(argv)
        self.cwd = cwd
        self.env = _QUIETLY | (_WRITE_NOTHING if check else {})
        if break_system:  # As a variable, which a pip from before that option passes over.
            self.env["PIP_BREAK_SYSTEM_PACKAGES"] = "1"

    def ask(self, *words: str) -> Completed:
        return commands.run([*self.argv, *words], cwd=self.cwd, env=self.env)

    def change(self, words: Sequence[str]) -> Completed:
        try:
            return commands.run_checked([*self.argv, *words], cwd=self.cwd, env=self.env, shielded=True)
        except Failure as failure:
            if "externally-managed-environment" in str(failure):
                failure.result.remedy = "Install into a `virtualenv`, or set `break_system_packages: true`."
            raise

    def versions(self) -> dict[str, str]:
        argv = [*self.argv, "list", "--format=json"]
        listing = commands.run_checked(argv, cwd=self.cwd, env=self.env).stdout
        return {canonical(each["name"]): each["version"] for each in json.loads(listing.partition("\n")[0])}
