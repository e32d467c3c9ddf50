"""Set or remove an option or a section in an INI file, and leave the rest as it is."""

import re
from typing import Any, Literal

from runner.agent.context import Context
from runner.agent.host.files.attributes import DESCRIBED, FileAttributes, describe
from runner.agent.host.files.editing import Document, lines_with_ends, terminated
from runner.agent.result import Failure, Result
from runner.agent.spec import HostPath, param
from runner.agent.spec import exclusive as only_one
from runner.agent.traits import Traits

TRAITS = Traits(
    collection="community.general", diff_shape="mapping", predicts_exactly=True, only_changes_files=True
)
EXAMPLE = """
- name: Cap the journal
  ini_file:
    path: /etc/systemd/journald.conf
    section: Journal
    option: SystemMaxUse
    value: 1G
    no_extra_spaces: true
"""
RETURNS = {
    "path": "The file.",
    "msg": "What was done to it.",
    "backup_file": "The backup's path, if one was made.",
    **DESCRIBED,
}


class Params(FileAttributes):
    path: HostPath = param("The file to edit.", aliases=("dest",))
    state: Literal["present", "absent"] = param(
        "Whether the option, or else the section, belongs.", "present"
    )
    section: str | None = param("The section. Without it, the lines before the first section.", None)
    section_has_values: list[dict[str, Any]] = param(
        "Among sections of one name, pick the first with each of these: `option`, and `value` or `values`.",
        [],
    )
    option: str | None = param("The option's name.", None)
    value: str | None = param("The option's value.", None)
    values: list[str] | None = param("Several values, on a line each.", None)
    exclusive: bool = param("Also replace or remove the option's lines that have other values.", True)
    allow_no_value: bool = param("Allow an option that is only a name.", False)
    no_extra_spaces: bool = param("Write `a=b`, not `a = b`.", False)
    ignore_spaces: bool = param("Leave a line that differs only in the spaces around `=`.", False)
    modify_inactive_option: bool = param("Reuse a line on which the option is commented out.", True)
    create: bool = param("Create the file, and its folders, if it is missing.", True)
    backup: bool = param("Keep the old content in a dated file beside it.", False)
    follow: bool = param("Edit the file that a symbolic link names, instead of replacing the link.", False)

    rules = (only_one("value", "values"),)


def run(params: Params, context: Context) -> Result:
    values = list(dict.fromkeys(params.values or [] if params.value is None else [params.value]))
    if params.state == "present" and not (values or params.allow_no_value):
        raise Failure("`state: present` needs `value` or `values`, or else `allow_no_value: true`")
    document = Document(params.path, params)
    if not (document.exists or params.create):
        raise document.absent()
    lines = lines_with_ends(terminated(document.text))
    message = _edit(lines, params, values)
    text = "".join(lines) if document.text or message != "OK" else ""
    result = document.save(context, text, message, backup=params.backup, follow=params.follow)
    result.values.update(describe(params.path), path=params.path, msg=message)
    return result


def _edit(lines: list[str], params: Params, values: list[str]) -> str:
    span = _find_section(lines, params)
    if span is None:
        return _add_section(lines, params, values) if params.state == "present" else "OK"
    old = lines[span]
    if params.state == "absent" and not params.option:
        del lines[span]
        return "section removed" if old else "OK"
    if not params.option:
        return "OK"
    if params.state == "absent":
        active = _option_line(params.option, commented=False)
        matches = ((line, active.match(line)) for line in old)
        new = [line for line, it in matches if not (it and (params.exclusive or it["value"] in values))]
    else:
        new = _with_values(old, params.option, params, values)
    lines[span] = new
    return "OK" if new == old else "option added" if len(new) > len(old) else "option changed"


def _option_line(option: str, commented: bool) -> re.Pattern[str]:
    mark = "[#;]?" if commented else ""
    return re.compile(rf"(?P<mark>{mark})[ \t]*{re.escape(option)}[ \t]*(?:=|\r?$)[ \t]*(?P<value>[^\r\n]*)")


def _find_section(lines: list[str], params: Params) -> slice | None:
    starts = [index for index, line in enumerate(lines) if line.startswith("[")] + [len(lines)]
    if not params.section:
        return slice(0, starts[0])
    header = re.compile(rf"\[\s*{re.escape(params.section.strip())}\s*]")
    for span in map(slice, starts, starts[1:]):
        if header.match(lines[span.start]) and all(_has(lines[span], *each) for each in _conditions(params)):
            return span
    return None


def _conditions(params: Params) -> list[tuple[str, list[str]]]:
    conditions = []
    for each in params.section_has_values:
        if each.keys() not in ({"option"}, {"option", "value"}, {"option", "values"}):
            raise Failure("each of `section_has_values` takes `option`, and one of `value` and `values`")
        values = each.get("values", each.get("value", []))
        conditions.append(
            (str(each["option"]), list(map(str, values if isinstance(values, list) else [values])))
        )
    return conditions


def _has(section: list[str], option: str, values: list[str]) -> bool:
    matches = map(_option_line(option, commented=True).match, section)
    return any(match and (not values or match["value"] in values) for match in matches)


def _assignment(option: str, value: str | None, params: Params) -> str:
    return f"{option}\n" if value is None else f"{option}{'=' if params.no_extra_spaces else ' = '}{value}\n"


def _add_section(lines: list[str], params: Params, values: list[str]) -> str:
    lines.append(f"[{params.section}]\n")
    if not params.option:
        return "only section added"
    settings = []
    for option, needed in _conditions(params):
        if option != params.option:
            settings.append((option, needed))
        elif not params.exclusive:
            values = list(dict.fromkeys(values + needed))
    for option, each in [*settings, (params.option, values)]:
        lines += [_assignment(option, value, params) for value in each] or [_assignment(option, None, params)]
    return "section and option added"


def _with_values(section: list[str], option: str, params: Params, values: list[str]) -> list[str]:
    """Lines that have a wanted value keep their place; the option's other lines are reused or dropped."""
    setting = _option_line(option, params.modify_inactive_option)
    lines = list(section)
    pending: list[str | None] = [*values] or [None]
    others = []
    for index, match in enumerate(map(setting.match, section)):
        if match is None:
            continue
        value = match["value"] if values else match["value"] or None
        if value not in pending:
            others.append(index)
            continue
        pending.remove(value)
        if match["mark"] or not params.ignore_spaces:
            lines[index] = _assignment(option, (value or None) if params.allow_no_value else value, params)
    if params.exclusive and not params.allow_no_value:
        for index in others:
            lines[index] = _assignment(option, pending.pop(0), params) if pending else ""
    content = (index for index, line in enumerate(lines, 1) if line.strip()[:1] not in ("", "#", ";"))
    end = max(content, default=0)
    lines[end:end] = [_assignment(option, value, params) for value in pending]
    return [line for line in lines if line]
