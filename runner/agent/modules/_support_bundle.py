"""The node's half of `support_bundle`: one command's output or some files, with no credentials in them."""

import os
from glob import glob

from runner.agent.context import Context
from runner.agent.host import commands
from runner.agent.host.credentials import without_credentials
from runner.agent.result import Result
from runner.agent.spec import Parameters, one_of, param

_LONGEST = 4 * 1024 * 1024  # Characters of one text, and of all the files of one pattern.
_MOST_FILES = 200
_MARGIN = 64 * 1024  # Longer than any key.


class Params(Parameters):
    command: str | None = param("A command line, run with no shell.", None)
    pattern: str | None = param("A path, which may have wildcards.", None)

    rules = (one_of("command", "pattern"),)


def run(params: Params, context: Context) -> Result:
    if params.command:
        return _output(params.command)
    paths = sorted(filter(os.path.isfile, glob(params.pattern or "")))
    texts, problems, room = {}, [], _LONGEST
    for number, path in enumerate(paths):
        if number == _MOST_FILES or room <= 0:
            problems.append(f"the last {len(paths) - number} files are over the limit")
            break
        try:
            texts[path] = _cleaned(_end_of(path))
            room -= len(texts[path])
        except (OSError, ValueError) as error:
            problems.append(f"{path}: {getattr(error, 'strerror', error)}")
    return Result(texts=texts, problems=problems)


def _output(command: str) -> Result:
    import shlex

    try:
        argv = shlex.split(command)
    except ValueError as error:
        return Result(texts={}, problems=[f"it cannot be split into words: {error}"])
    if not argv:
        return Result(texts={}, problems=["the command is empty"])
    if not commands.which(argv[0]):
        return Result(texts={}, problems=[f"the node has no {argv[0]}"])
    done = commands.run(argv, env=commands.UNTRANSLATED)
    problems = [f"it exited with {done.rc}"] if done.rc else []
    return Result(texts={"": _cleaned(done.stdout + done.stderr)}, problems=problems)


def _end_of(path: str) -> str:
    """More than `_cleaned` takes, even at four bytes for a character."""
    with open(path, "rb") as file:
        file.seek(max(0, os.fstat(file.fileno()).st_size - 5 * _LONGEST))
        content = file.read(5 * _LONGEST)
    if b"\0" in content:
        raise ValueError("it is not text")
    return content.decode(errors="replace")


def _cleaned(text: str) -> str:
    if len(text) <= _LONGEST:
        return without_credentials(text)
    cleaned = without_credentials(text[-_LONGEST - _MARGIN :])
    if len(text) > _LONGEST + _MARGIN:  # The cut may have split a key, whose rest no pattern knows.
        cleaned = cleaned[_MARGIN:]
    return f"[the start is cut]\n{cleaned[-_LONGEST:]}"
