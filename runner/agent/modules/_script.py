"""The node's half of `script`: runs the upload named "script" from a private folder."""

import os
import shlex

from runner.agent.context import Context
from runner.agent.host.command_params import outcome, start_program
from runner.agent.host.platform import PLATFORM
from runner.agent.result import Failure, Result, cannot_predict
from runner.agent.spec import HostPath, Parameters, param

_SCRATCH_FOLDERS = ("/tmp", "/var/tmp", "~", "/run", "/dev/shm")


class Params(Parameters):
    name: str = param("The script's file name.")
    arguments: str = param("What follows it on the shell's command line.", "")
    executable: str = param("What precedes it.", "")
    chdir: HostPath | None = param("The folder to run in.", None)
    creates: HostPath | None = param("Skip if this exists.", None)
    removes: HostPath | None = param("Skip unless this exists.", None)


def run(params: Params, context: Context) -> Result:
    if params.creates and os.path.exists(params.creates):
        return Result(skipped=True, msg=f"skipped, since {params.creates} exists")
    if params.removes and not os.path.exists(params.removes):
        return Result(skipped=True, msg=f"skipped, since {params.removes} does not exist")
    shell = PLATFORM.require_shell()
    if context.check:
        guarded = params.creates or params.removes
        return Result(True) if guarded else cannot_predict("`script` does not run in check mode")
    if params.chdir and not os.path.isdir(params.chdir):
        raise Failure(f"cannot run in {params.chdir}: there is no such folder")

    from tempfile import TemporaryDirectory

    with TemporaryDirectory(prefix="kplay-script-", dir=_runnable_folder()) as folder:
        path = os.path.join(folder, params.name)
        with open(path, "wb") as file:
            file.writelines(context.uploads["script"].chunks())
        os.chmod(path, 0o700)
        line = f"{params.executable} {shlex.quote(path)} {params.arguments}"
        return outcome(start_program([shell, "-c", line], cwd=params.chdir))


def _runnable_folder() -> str | None:
    """Hardened hosts mount /tmp noexec."""
    for folder in map(os.path.expanduser, _SCRATCH_FOLDERS):
        if os.access(folder, os.W_OK) and not os.statvfs(folder).f_flag & getattr(os, "ST_NOEXEC", 0):
            return folder
    return None
