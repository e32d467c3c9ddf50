"""Answer a Debian package's configuration question ahead of time, or read its answers."""

import re
from typing import Any, Literal

from runner.agent.context import Context
from runner.agent.host import commands
from runner.agent.host.commands import UNTRANSLATED
from runner.agent.host.files import operations
from runner.agent.host.files.diffs import fields_diff
from runner.agent.host.packages.locks import DEFAULT_TIMEOUT, wait_until_idle
from runner.agent.result import Failure, Result
from runner.agent.spec import Parameters, param, together

EXAMPLE = """
- name: Choose the default locale
  debconf:
    name: locales
    question: locales/default_environment_locale
    vtype: select
    value: en_US.UTF-8
"""
RETURNS = {
    "current": "The new answer, by question; with no change, all of the package's answers.",
    "previous": "The answer that was replaced.",
    "msg": "What debconf warned of, if anything.",
}

_PASSWORDS = "/var/cache/debconf/passwords.dat"
_HIDDEN = "(password omitted)"


class Params(Parameters):
    name: str = param("The package that asks.", aliases=("pkg",))
    question: str | None = param("The question's name.", None, aliases=("selection", "setting"))
    vtype: (
        Literal[
            "boolean", "error", "multiselect", "note", "password", "seen", "select", "string", "text", "title"
        ]
        | None
    ) = param("The kind of answer. A password is never shown.", None)
    value: Any = param("The answer; for `multiselect`, it may be a list.", None, aliases=("answer",))
    unseen: bool = param("Leave the question marked as not yet asked.", False)

    rules = (together("question", "vtype", "value"),)


def run(params: Params, context: Context) -> Result:
    for word in filter(None, (params.name, params.question)):
        if not re.fullmatch(r"\w\S*", word):
            raise Failure(f"{word!r} is not the name of a package or a question")
    shown = commands.run_checked([commands.require("debconf-show"), params.name], env=UNTRANSLATED).stdout
    rows = re.findall(r"^([* ]) (\S+?):(?: (.*))?$", shown, re.M)
    answers = {question: answer.strip() for _, question, answer in rows}
    if params.question is None:
        return Result(msg="", current=answers)

    question, value = params.question, _text(params)
    old = answers.get(question)
    if params.vtype == "seen":
        old = next((str(mark == "*").lower() for mark, name, _ in rows if name == question), None)
    elif params.vtype == "password":
        old = _password(question) if question in answers else None
    if old is not None and _comparable(old, params) == _comparable(value, params):
        return Result(msg="", current=answers)

    warnings = ""
    if not context.check:
        wait_until_idle(DEFAULT_TIMEOUT)
        argv = [commands.require("debconf-set-selections"), *(["--unseen"] if params.unseen else [])]
        line = f"{params.name} {question} {params.vtype} {value}\n"
        warnings = commands.run_checked(argv, stdin=line, env=UNTRANSLATED, shielded=True).stderr
    if params.vtype == "password":
        old, value = old and _HIDDEN, "(new password omitted)"
    previous, current = {question: old or ""}, {question: value}
    diff = fields_diff(params.name, previous, current)
    return Result(True, diffs=[diff], msg=warnings, current=current, previous=previous)


def _text(params: Params) -> str:
    value = params.value
    text = ", ".join(map(str, value)) if isinstance(value, list) else str(value).strip()
    if "\n" in text or text.endswith("\\"):
        raise Failure("debconf cannot take an answer that has several lines, or that ends in a backslash")
    return text.lower() if params.vtype in ("boolean", "seen") else text


def _comparable(answer: str, params: Params) -> list[str]:
    return sorted(map(str.strip, answer.split(","))) if params.vtype == "multiselect" else [answer]


def _password(question: str) -> str:
    """debconf-show will not print it."""
    entry = rf"^Name: {re.escape(question)}\n(?:.+\n)*?Value: (.*)"
    match = re.search(entry, operations.read_text(_PASSWORDS) or "", re.M)
    return match[1] if match else ""
