"""Put a Debian package on hold, lift that, or set another of dpkg's selections. Nothing is installed."""

from typing import Literal

from runner.agent.context import Context
from runner.agent.host import commands
from runner.agent.host.commands import UNTRANSLATED
from runner.agent.host.files.diffs import fields_diff
from runner.agent.host.packages import dpkg
from runner.agent.host.packages.locks import DEFAULT_TIMEOUT
from runner.agent.result import Missing, Result
from runner.agent.spec import Parameters, param

EXAMPLE = """
- name: Keep the kubelet at its version
  dpkg_selections:
    name: kubelet
    selection: hold
"""
RETURNS = {"before": "The selection before the task.", "after": "The selection after it."}


class Params(Parameters):
    name: str = param("A package that dpkg knows.")
    selection: Literal["install", "hold", "deinstall", "purge"] = param("`install` lifts a hold.")


def run(params: Params, context: Context) -> Result:
    database = dpkg.Database()
    package = database.packages.get(database.key(params.name))
    if package is None:
        raise Missing(
            f"dpkg knows no package `{params.name}` to mark as `{params.selection}`",
            "Install it in an earlier task.",
        )
    result = Result(package.selection != params.selection, before=package.selection, after=params.selection)
    if result.changed:
        result.diffs = [
            fields_diff("selections", *({params.name: s} for s in (package.selection, params.selection)))
        ]
        if context.check:
            dpkg.predict_turn()
        else:
            dpkg.await_turn(DEFAULT_TIMEOUT)
            line = f"{package.name}:{package.arch} {params.selection}\n"
            argv = [commands.require("dpkg"), "--set-selections"]
            commands.run_checked(argv, stdin=line, env=UNTRANSLATED, shielded=True)
    return result
