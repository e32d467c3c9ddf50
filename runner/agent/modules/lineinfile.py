"""Keep one line in a text file, or keep matching lines out of it."""

import re
from collections.abc import Callable
from typing import Literal

from runner.agent.context import Context
from runner.agent.host.files.editing import Document, insert_lines, lines_with_ends, pattern, terminated
from runner.agent.host.files.operations import Replacing
from runner.agent.result import Failure, Result
from runner.agent.spec import HostPath, exclusive, one_of, param, required_if
from runner.agent.traits import Traits

TRAITS = Traits(predicts_exactly=True, only_changes_files=True)
EXAMPLE = """
- name: Start iSCSI sessions at boot
  lineinfile:
    path: /etc/iscsi/iscsid.conf
    regexp: '^node.startup ='
    line: node.startup = automatic
"""
RETURNS = {
    "msg": "What was done to the file.",
    "backup": "The backup's path, or an empty string.",
    "found": "How many lines `state: absent` removed.",
}


class Params(Replacing):
    path: HostPath = param("The file to edit.", aliases=("dest", "destfile", "name"))
    state: Literal["present", "absent"] = param("Whether the line belongs in the file.", "present")
    line: str | None = param("The whole line.", None, aliases=("value",))
    regexp: str | None = param(
        "Picks the line to replace (the last match) or the lines to remove.", None, aliases=("regex",)
    )
    search_string: str | None = param("Like `regexp`, but plain text to find within a line.", None)
    backrefs: bool = param("Fill `\\1` and the like in `line` from `regexp`; no match, no change.", False)
    insertafter: str | None = param("A new line goes after the last match of this, or at `EOF`.", None)
    insertbefore: str | None = param("A new line goes before the last match of this, or at `BOF`.", None)
    firstmatch: bool = param("Use the first match of each pattern, not the last.", False)
    create: bool = param("Create the file, and its folders, if it is missing.", False)

    rules = (
        exclusive("insertbefore", "insertafter"),
        exclusive("regexp", "search_string"),
        required_if("state", "present", "line"),
        required_if("backrefs", True, "regexp"),
        one_of("line", "regexp", "search_string"),
    )


def run(params: Params, context: Context) -> Result:
    if "" in (params.regexp, params.search_string):
        context.warn("An empty `regexp` or `search_string` matches every line.")
    document = Document(params.path, params)
    lines = lines_with_ends(document.text)
    counts = {}
    if params.state == "present":
        if not (document.exists or params.create):
            raise document.absent()
        message = _put(lines, params)
    elif document.exists:
        unwanted = _selector(params) or (lambda line: line.rstrip("\r\n") == params.line)
        kept = [line for line in lines if not unwanted(line)]
        counts["found"] = len(lines) - len(kept)
        lines, message = kept, f"{counts['found']} line(s) removed"
    else:
        return Result(msg="file not present")
    result = document.save(context, "".join(lines), message, backup=params.backup, validate=params.validate)
    result.values.update(counts, backup=result.values.pop("backup_file", ""))
    return result


def _selector(params: Params) -> Callable[[str], object] | None:
    if params.regexp is not None:
        return pattern("regexp", params.regexp).search
    text = params.search_string
    return None if text is None else lambda line: text in line


def _pick(lines: list[str], selects: Callable[[str], object] | None, first: bool) -> int | None:
    order = range(len(lines)) if first else reversed(range(len(lines)))
    return next((index for index in order if selects(lines[index])), None) if selects else None


def _put(lines: list[str], params: Params) -> str:
    line = params.line or ""
    index = _pick(lines, _selector(params), params.firstmatch)
    if params.backrefs:
        if index is not None:
            _replace(lines, index, _expanded(params.regexp or "", lines[index], line))
        return "line replaced"
    if index is None:
        index = _pick(lines, lambda other: other.rstrip("\r\n") == line.removesuffix("\n"), first=False)
    if index is not None:
        _replace(lines, index, line)
        return "line replaced"
    insert_lines(lines, _place(lines, params), [terminated(line)])
    return "line added"


def _replace(lines: list[str], index: int, line: str) -> None:
    if lines[index] != f"{line}\r\n":
        lines[index] = terminated(line)


def _expanded(regexp: str, old: str, template: str) -> str:
    match = re.search(regexp, old)
    try:
        return match.expand(template) if match else old
    except (re.error, IndexError) as error:
        raise Failure(f"`line` has a bad back-reference or escape: {error}") from None


def _place(lines: list[str], params: Params) -> int:
    after = params.insertbefore is None
    name, anchor = ("insertafter", params.insertafter) if after else ("insertbefore", params.insertbefore)
    if anchor == "BOF":
        return 0
    if not anchor or (after and anchor == "EOF"):
        return len(lines)
    index = _pick(lines, pattern(name, anchor).search, params.firstmatch)
    return len(lines) if index is None else index + after
