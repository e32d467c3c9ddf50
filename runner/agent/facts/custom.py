"""The facts that an administrator leaves on the host."""

import json
import os
import stat
from functools import partial
from typing import Any

from runner.agent.facts.sources import Facts, Gathering, entries, read, within
from runner.agent.host.commands import run


def local(gathering: Gathering) -> Facts:
    names = [name for name in entries(gathering.fact_path) if name.endswith(".fact") and name[0] != "."]
    paths = [os.path.join(gathering.fact_path, name) for name in names]
    answers = within(gathering.timeout, [partial(_load, path) for path in paths])
    facts = {}
    for name, path, answer in zip(names, paths, answers, strict=True):
        value, problem = answer or (None, f"gave no answer in {gathering.timeout} s")
        if problem:
            value = f"the local fact {path} {problem}"
            gathering.warn(value)
        facts[name.removesuffix(".fact")] = value
    return {"local": facts}


def _load(path: str) -> tuple[Any, str | None]:
    """The value, or what is wrong."""
    try:
        if not os.stat(path).st_mode & stat.S_IXUSR:
            return _parse(read(path))
        done = run([path])
    except OSError as error:
        return None, f"cannot be used: {error.strerror}"
    return (None, f"failed with status {done.rc}: {done.stderr.strip()}") if done.rc else _parse(done.stdout)


def _parse(text: str) -> tuple[Any, str | None]:
    text = text.removeprefix("\ufeff")
    try:
        return json.loads(text), None
    except ValueError:
        import configparser

    parser = configparser.ConfigParser()
    try:
        parser.read_string(text)
        return {section: dict(parser[section]) for section in parser.sections()}, None
    except configparser.Error:
        return None, "is neither JSON nor INI"
