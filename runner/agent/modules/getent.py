"""Read one of the host's name databases, such as passwd or hosts, into the fact `getent_DATABASE`."""

from typing import Any

from runner.agent.context import Context
from runner.agent.host import commands
from runner.agent.host.files.entry_lines import split_lines
from runner.agent.result import Failure, Missing, Result
from runner.agent.spec import Parameters, param
from runner.agent.traits import Traits

TRAITS = Traits(brings_facts=True)

EXAMPLE = """
- name: Look up root
  getent:
    database: passwd
    key: root
"""
RETURNS = {
    "ansible_facts": "`getent_DATABASE` maps each entry's first field to a list of its others, "
    "or to several such lists if there are several entries."
}

_NOT_FOUND = "One or more supplied key could not be found in the database."


class Params(Parameters):
    database: str = param("The database.")
    key: str | None = param("The entry to read. The default is all of them.", None)
    service: str | None = param("The one NSS service to ask, such as `files`.", None)
    split: str | None = param(
        "What parts the fields. The default is `:` for accounts, else white space.", None
    )
    fail_key: bool = param("Fail if there is no such key. Otherwise its value is null.", True)


def run(params: Params, context: Context) -> Result:
    service = ["-s", params.service] if params.service else []
    key = [] if params.key is None else [params.key]
    done = commands.run([commands.require("getent"), *service, "--", params.database, *key])
    fact = f"getent_{params.database}"
    if done.rc == 2 and params.fail_key:
        raise Missing(_NOT_FOUND)
    if done.rc == 2:
        return Result(facts={fact: {params.key: None}}, msg=_NOT_FOUND)
    if done.rc == 3:
        raise Failure(f"the database `{params.database}` cannot be listed", "Give a `key`.")
    if done.rc:
        raise Failure(f"getent cannot read the database `{params.database}`: {done.stderr.strip()}")
    separator = params.split or (":" if params.database in ("passwd", "shadow", "group", "gshadow") else None)
    entries: dict[str, list[Any]] = {}
    for name, *fields in (line.split(separator) for line in split_lines(done.stdout) if line.strip()):
        entries.setdefault(name, []).append(fields)
    return Result(facts={fact: {name: rows if len(rows) > 1 else rows[0] for name, rows in entries.items()}})
