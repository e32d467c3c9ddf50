"""Keep a job or a variable in a crontab, or in a file of /etc/cron.d.

Jobs are marked `#Ansible: NAME`, so kplay and Ansible can manage the same ones.
"""

import os
from typing import Literal

from runner.agent.context import Context
from runner.agent.host import commands
from runner.agent.host.files.entry_lines import join_lines, single_line, split_lines
from runner.agent.host.files.operations import read_text, remove_file, write_file
from runner.agent.host.user_database import find_user
from runner.agent.result import Failure, Missing, Result
from runner.agent.spec import HostPath, Parameters, exclusive, param, required_if
from runner.agent.traits import Traits

TRAITS = Traits(diff_shape="mapping")
EXAMPLE = """
- name: Trim the disks each week
  cron:
    name: fstrim
    special_time: weekly
    job: fstrim --all
"""
RETURNS = {
    "jobs": "The names of the marked jobs in the table.",
    "envs": "The names of its variables.",
    "backup_file": "The copy of the old table, if one was made.",
}

_MARK = "#Ansible: "


class Params(Parameters):
    name: str = param("What identifies the job; with `env`, the variable.")
    job: str = param("The command; with `env`, the value.", "", aliases=("value",))
    state: Literal["present", "absent"] = param("Whether the table has it.", "present")
    user: str | None = param("Whose crontab it is; with `cron_file`, who runs the job.", None)
    cron_file: HostPath | None = param("A file to use, in /etc/cron.d unless the path is absolute.", None)
    minute: str = param("The minute, in cron's notation.", "*")
    hour: str = param("The hour.", "*")
    day: str = param("The day of the month.", "*", aliases=("dom",))
    month: str = param("The month.", "*")
    weekday: str = param("The day of the week.", "*", aliases=("dow",))
    special_time: Literal["reboot", "hourly", "daily", "weekly", "monthly", "yearly", "annually"] | None = (
        param("A schedule by name, in place of the five fields.", None)
    )
    disabled: bool = param("Keep the job, but commented out.", False)
    env: bool = param("Manage a variable rather than a job. A new one goes at the top.", False)
    insertafter: str | None = param("The variable that a new one follows.", None)
    insertbefore: str | None = param("The variable that a new one precedes.", None)
    backup: bool = param("Keep a copy of the table, in /tmp, before changing it.", False)

    rules = (
        required_if("state", "present", "job"),
        exclusive("insertafter", "insertbefore"),
        single_line("name", "job"),
    )

    def schedule(self) -> list[str]:
        return [field.strip() for field in (self.minute, self.hour, self.day, self.month, self.weekday)]


def run(params: Params, context: Context) -> Result:
    path = params.cron_file and os.path.normpath(os.path.join("/etc/cron.d", params.cron_file))
    _validate(params, path, context)
    old = (read_text(path) or "") if path else _read_crontab(params)
    lines = split_lines(old)
    edited = _with_variable(lines, params) if params.env else _with_job(lines, params)
    result = Result()
    if edited != lines:
        copy = {"backup_file": _back_up(old)} if params.backup and not context.check else {}
        if not path:
            result = _write_crontab(old, join_lines(edited), params, context)
        elif any(line.strip() for line in edited):
            result = write_file(context, path, join_lines(edited), default_mode=0o644)
        else:
            result = remove_file(context, path)
            result.values["state"] = "absent"
        result.values |= copy
    result.values["jobs"] = [line.removeprefix(_MARK) for line in edited if line.startswith(_MARK)]
    result.values["envs"] = [name for name in map(_variable, edited) if name]
    if path:
        result.values["cron_file"] = params.cron_file
    return result


def _validate(params: Params, path: str | None, context: Context) -> None:
    if params.special_time and set(params.schedule()) != {"*"}:
        raise Failure("give either `special_time` or the time and date fields, not both")
    if any(len(field.split()) != 1 for field in params.schedule()):
        raise Failure("each time and date field must be one word, such as `*/5` or `1,15`")
    if (params.insertafter or params.insertbefore) and not params.env:
        raise Failure("`insertafter` and `insertbefore` need `env: true`")
    if params.env and not _variable(f"{params.name}="):
        raise Failure(f"{params.name!r} cannot be the name of a variable")
    if path == "/etc/crontab":
        raise Failure("/etc/crontab belongs to the system", "Name a file in /etc/cron.d.")
    if path and params.state == "present" and not params.env and not params.user:
        raise Failure("a job in a `cron_file` needs a `user` to run as")
    if path and "." in os.path.basename(path):
        context.warn(f"Debian's cron skips files with a dot in their name, such as {path}")


def _variable(line: str) -> str | None:
    name, equals, _ = line.partition("=")
    return name if equals and name.split() == [name] and not name.startswith("#") else None


def _with_variable(lines: list[str], params: Params) -> list[str]:
    names = [_variable(line) for line in lines]
    entry = f'{params.name}="{params.job.rstrip(chr(10))}"'
    if params.state == "absent":
        return [line for line in lines if _variable(line) != params.name]
    if params.name in names:
        return [entry if _variable(line) == params.name else line for line in lines]
    position = 0
    if neighbour := params.insertafter or params.insertbefore:
        if neighbour not in names:
            raise Missing(
                f"the table has no variable `{neighbour}` to put this one beside",
                "Add it in an earlier task.",
            )
        position = names.index(neighbour) + bool(params.insertafter)
    return [*lines[:position], entry, *lines[position:]]


def _with_job(lines: list[str], params: Params) -> list[str]:
    mark = _MARK + params.name.rstrip("\n")
    when = [f"@{params.special_time}"] if params.special_time else params.schedule()
    who = [params.user] if params.cron_file and params.user else []
    job = "#" * params.disabled + " ".join([*when, *who, params.job.strip("\r\n")])
    entry = [mark, job] if params.state == "present" else []
    edited: list[str] = []
    for previous, line in zip(["", *lines], lines, strict=False):
        if line == mark:
            edited += entry
        elif previous != mark or line.startswith(_MARK):
            edited.append(line)
    if mark in lines or not entry:
        return edited
    # The same job, put there by hand, is adopted so as not to run twice.
    for index, line in enumerate(lines):
        if line == job and not (index and lines[index - 1].startswith(_MARK)):
            return [*lines[:index], mark, *lines[index:]]
    return lines + entry


def _crontab(params: Params) -> list[str]:
    user = find_user(params.user) if params.user else None
    if params.user and not user:
        raise Missing(f"there is no user `{params.user}`", "Create the user in an earlier task.")
    return [commands.require("crontab"), *(["-u", user.name] if user and user.uid != os.getuid() else [])]


def _read_crontab(params: Params) -> str:
    if params.state == "absent" and params.user and not find_user(params.user):
        return ""
    done = commands.run([*_crontab(params), "-l"], env=commands.UNTRANSLATED)
    # Taking any other failure for an empty table would wipe the user's jobs.
    if done.rc and "no crontab" not in done.stderr and "No such file" not in done.stderr:
        raise Failure(f"cannot read the crontab: {done.stderr.strip()}")
    if done.stdout.startswith("# DO NOT EDIT THIS FILE"):  # Three lines that SUSE's crontab adds each time.
        return join_lines(split_lines(done.stdout)[3:])
    return done.stdout


def _write_crontab(old: str, new: str, params: Params, context: Context) -> Result:
    if not context.check:
        commands.run_checked([*_crontab(params), "-"], stdin=new)
    return Result(True, diffs=[{"path": f"crontab {params.user or ''}".strip(), "before": old, "after": new}])


def _back_up(text: str) -> str:
    """Not beside the original, where cron might run the copy too."""
    from tempfile import NamedTemporaryFile

    with NamedTemporaryFile(prefix="crontab", delete=False) as file:
        file.write(text.encode(errors="surrogateescape"))
    return file.name
