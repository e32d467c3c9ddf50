"""Lets a module see the users and groups of LDAP and the like, which the image's C library cannot."""

import grp
import pwd
from collections.abc import Callable
from typing import Any

from runner.agent.host.user_database import find_group, find_user


def ask_the_host_too() -> None:
    """For a process that runs one module."""
    for module, names, ask in (pwd, ("getpwnam", "getpwuid"), _user), (grp, ("getgrnam", "getgrgid"), _group):
        for name in names:
            setattr(module, name, _or_else(getattr(module, name), ask))


def _or_else(look_up: Callable[[Any], Any], ask: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def either(key: Any) -> Any:
        try:
            return look_up(key)
        except KeyError:
            if (found := ask(key)) and key in (found[0], found[2]):  # `getent` takes digits for an id.
                return found
            raise

    return either


def _user(key: str | int) -> pwd.struct_passwd | None:
    user = find_user(key)
    return pwd.struct_passwd((user.name, "x", *user[1:])) if user else None


def _group(key: str | int) -> grp.struct_group | None:
    group = find_group(key)
    return grp.struct_group((group.name, "x", *group[1:])) if group else None
