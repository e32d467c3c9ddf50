"""The part of `user` that lives in /etc/shadow: the password, its lock and its ageing."""

import re
from typing import Literal

from runner.agent.context import Context
from runner.agent.host import commands
from runner.agent.host.files.diffs import fields_diff
from runner.agent.host.user_database import local_rows
from runner.agent.result import Failure, Result
from runner.agent.spec import Parameters, param

_AGEING = {  # The column in /etc/shadow, and chage's option.
    "password_expire_min": (3, "-m"),
    "password_expire_max": (4, "-M"),
    "password_expire_warn": (5, "-W"),
    "password_expire_account_disable": (6, "-I"),
    "expires": (7, "-E"),
}
_NO_PASSWORD = ["", "!", *[""] * 7]
_DAY = 86400


class PasswordParameters(Parameters):
    password: str | None = param("The password's hash, as `password_hash` makes it.", None)
    update_password: Literal["always", "on_create"] = param("When to set `password`.", "always")
    password_lock: bool | None = param("Lock or unlock the password. Keys still let the user in.", None)
    expires: float | None = param("When the account ends, in seconds since 1970. Negative is never.", None)
    password_expire_min: int | None = param("The fewest days between changes of password.", None)
    password_expire_max: int | None = param("The most days between changes of password.", None)
    password_expire_warn: int | None = param("Days of warning before the password expires.", None)
    password_expire_account_disable: int | None = param("Days from then until the account is disabled.", None)

    def check_password(self, context: Context) -> None:
        if self.password and re.search(r"[:\n]", self.password):
            raise Failure(
                "`password` cannot hold a colon or a line break", "Give a hash, with `| trim` if need be."
            )
        if self.password and not re.fullmatch(r"[!*].*|\$.+\$.+|[./0-9A-Za-z]{13}", self.password):
            context.warn(
                "`password` does not look like a hash, so no login will match it; use `password_hash`"
            )


def ensure_password(name: str, params: PasswordParameters, is_new: bool, context: Context) -> Result:
    if not params.given.keys() & {"password", "password_lock", *_AGEING}:
        return Result()
    row = next((row for row in local_rows("shadow") if row[0] == name and len(row) == 9), _NO_PASSWORD)
    before: dict[str, object] = {}
    after: dict[str, object] = {}
    calls: list[tuple[list[str], str | None]] = []

    locked = row[1].startswith("!")
    password = params.password if is_new or params.update_password == "always" else None
    if password is not None and (
        password.lstrip("!") != row[1].lstrip("!") or (is_new and password != row[1])
    ):
        before["password"], after["password"] = "(the old one)", "(a new one)"
        lock = "!" if params.password_lock and not password.startswith("!") else ""
        calls.append((["chpasswd", "-e"], f"{name}:{lock}{password}\n"))
    elif params.password_lock is False and locked and not row[1].lstrip("!"):
        context.warn(f"{name} stays locked, because it has no password and unlocking it would let anyone in")
    elif params.password_lock not in (None, locked):
        before["locked"], after["locked"] = locked, params.password_lock
        calls.append((["usermod", "-L" if params.password_lock else "-U", "--", name], None))

    for field, (column, option) in _AGEING.items():
        if (value := params.given.get(field)) is not None:
            days = max(int(value // _DAY if field == "expires" else value), -1)
            if days != int(row[column] or -1):
                before[field], after[field] = row[column] or -1, days
                calls.append((["chage", option, str(days), "--", name], None))

    for (program, *arguments), stdin in [] if context.check else calls:
        commands.run_checked([commands.require(program), *arguments], stdin=stdin, shielded=True)
    return Result(bool(calls), diffs=[fields_diff(f"user {name}", before, after)] if calls else [])
