"""Keep a block of lines, between two marker lines, in a text file."""

import re
from typing import Literal

from runner.agent.context import Context
from runner.agent.host.files.editing import Document, insert_lines, lines_with_ends, pattern, terminated
from runner.agent.host.files.operations import Replacing
from runner.agent.result import Result
from runner.agent.spec import HostPath, exclusive, param
from runner.agent.traits import Traits

TRAITS = Traits(predicts_exactly=True, only_changes_files=True)
EXAMPLE = """
- name: Name the registry mirrors
  blockinfile:
    path: /etc/hosts
    block: |
      192.0.2.10 mirror-a
      192.0.2.11 mirror-b
"""
RETURNS = {"msg": "What was done to the file.", "backup_file": "The backup's path, if one was made."}


class Params(Replacing):
    path: HostPath = param("The file to edit.", aliases=("dest", "destfile", "name"))
    state: Literal["present", "absent"] = param("Whether the block belongs in the file.", "present")
    block: str = param("The lines between the markers. Empty removes the block.", "", aliases=("content",))
    marker: str = param("The marker line, with `{mark}` in it.", "# {mark} ANSIBLE MANAGED BLOCK")
    marker_begin: str = param("`{mark}` in the first marker.", "BEGIN")
    marker_end: str = param("`{mark}` in the second marker.", "END")
    insertafter: str | None = param("A new block goes after the last match of this, or at `EOF`.", None)
    insertbefore: str | None = param("A new block goes before the last match of this, or at `BOF`.", None)
    prepend_newline: bool = param("Keep a blank line before the block, unless it starts the file.", False)
    append_newline: bool = param("Keep a blank line after the block, unless it ends the file.", False)
    create: bool = param("Create the file, and its folders, if it is missing.", False)

    rules = (exclusive("insertbefore", "insertafter"),)


def run(params: Params, context: Context) -> Result:
    document = Document(params.path, params)
    if not (document.exists or params.create):
        raise document.absent()
    if not document.exists and params.state == "absent":
        return Result(msg=f"File {params.path} not present")
    begin, end = (params.marker.replace("{mark}", mark) for mark in (params.marker_begin, params.marker_end))
    lines = lines_with_ends(document.text)
    index = _cut(lines, begin, end)
    message = "Block removed"
    if params.state == "present" and params.block:
        block = [f"{begin}\n", terminated(params.block), f"{end}\n"]
        index = _place(lines, params) if index is None else index
        if params.prepend_newline and index > 0 and lines[index - 1] != "\n":
            block.insert(0, "\n")
        if params.append_newline and index < len(lines) and lines[index] != "\n":
            block.append("\n")
        insert_lines(lines, index, block)
        message = "Block inserted"
    message = message if document.exists else "File created"
    return document.save(
        context, "".join(lines), message, backup=params.backup, validate=params.validate, even_if_empty=True
    )


def _cut(lines: list[str], begin: str, end: str) -> int | None:
    """Take the block out, and say where it was."""
    last = {line.rstrip("\r\n"): index for index, line in enumerate(lines)}
    if begin not in last or end not in last:
        return None
    start, stop = sorted((last[begin], last[end]))
    del lines[start : stop + 1]
    return start


def _place(lines: list[str], params: Params) -> int:
    after = params.insertbefore is None
    name, anchor = ("insertafter", params.insertafter) if after else ("insertbefore", params.insertbefore)
    if anchor is None or anchor == ("EOF" if after else "BOF"):
        return len(lines) if after else 0
    wanted = pattern(name, anchor)
    if wanted.flags & re.MULTILINE:
        text = "".join(lines)
        match = wanted.search(text)
        found = [text.count("\n", 0, match.end() if after else match.start())] if match else []
    else:
        found = [index for index, line in enumerate(lines) if wanted.search(line)]
    return min(found[-1] + after, len(lines)) if found else len(lines)
