"""Tell SELinux which label the files under a path should have. The change lasts.

Files that kplay creates afterwards get that label. Those that exist keep theirs: run `restorecon` on them.
"""

from typing import Literal

from runner.agent.context import Context
from runner.agent.host.files.entry_lines import join_lines, read_lines
from runner.agent.host.files.folders import combined
from runner.agent.host.files.operations import write_file
from runner.agent.host.selinux_policy import PolicyParameters, PolicyStore
from runner.agent.result import Failure, Result
from runner.agent.spec import exclusive, param
from runner.agent.traits import Traits

TRAITS = Traits(collection="community.general")
EXAMPLE = """
- name: Let containers use the data disk
  sefcontext:
    target: /data(/.*)?
    setype: container_file_t
"""
RETURNS = {
    **dict.fromkeys(("target", "ftype", "setype", "substitute", "state"), "As asked."),
    "seuser": "The label's user.",
    "serange": "The label's level.",
}

_FILE = "file_contexts.local"
_NO_LABEL = "<<none>>"


class Params(PolicyParameters):
    target: str = param("A regular expression for whole paths; with `substitute`, a path.", aliases=("path",))
    ftype: Literal["a", "b", "c", "d", "f", "l", "p", "s"] = param(
        "All files, or block devices, character devices, folders, plain files, links, pipes or sockets.", "a"
    )
    setype: str | None = param("The label's type, or `<<none>>` to leave such files as they are.", None)
    substitute: str | None = param("Label the target as this path is labelled.", None, aliases=("equal",))
    seuser: str | None = param("The label's user. For a new rule, the default is `system_u`.", None)
    selevel: str | None = param("Its level. For a new rule, the default is `s0`.", None, aliases=("serange",))
    state: Literal["present", "absent"] = param(
        "Whether the rule exists. With no `setype` or `substitute`, `absent` removes either kind.", "present"
    )
    reload: bool = param("Load the new policy into the kernel.", True)

    rules = tuple(exclusive("substitute", other) for other in ("setype", "ftype", "seuser", "selevel"))


def run(params: Params, context: Context) -> Result:
    _check(params)
    store = PolicyStore(params)
    results, label = [], None
    if params.substitute is None:
        lines, label = _rules(store, params)
        results.append(store.save(context, _FILE, lines, params.reload))
    if params.setype is None:
        results.append(_substitute(store, params, context))
    result = combined(results)
    result.values |= {name: getattr(params, name) for name in ("target", "ftype", "setype", "substitute")}
    result.values["state"] = params.state
    if params.state == "present":
        user, _, _, level = _parts(label) if label else (params.seuser, None, None, params.selevel)
        result.values |= {"seuser": user, "serange": level}
    return result


def _check(params: Params) -> None:
    if params.state == "present" and params.setype is None and params.substitute is None:
        raise Failure("`state: present` also needs `setype` or `substitute`")
    for name in ("target", "setype", "substitute", "seuser", "selevel"):
        if (text := getattr(params, name)) is not None and text.split() != [text]:
            raise Failure(f"`{name}` must be one word, not {text!r}", "In `target`, write a space as \\s.")
    if params.target.startswith("#"):
        raise Failure("`target` cannot start with #, which would make the rule a comment")
    if params.state == "present" and params.substitute is not None:
        for path in (params.target, params.substitute):
            if not path.startswith("/") or (path != "/" and path.endswith("/")):
                raise Failure(f"to be substituted, {path} must start with / and not end with one")


def _rules(store: PolicyStore, params: Params) -> tuple[list[str], str | None]:
    """The local rules as they should be, and the target's label then."""
    key = [params.target, *{"a": [], "f": ["--"]}.get(params.ftype, [f"-{params.ftype}"])]
    lines = store.lines(_FILE)
    local = _label_in(lines, key)
    current = local or _label_in(store.lines("file_contexts"), key)
    if params.state == "absent":
        if current and not local:
            raise Failure(
                f"the rule for {params.target} is the policy's own, and only a local rule can be removed",
                "Give it another type, or `<<none>>`.",
            )
        return [line for line in lines if line.split()[:-1] != key], None
    user, role, _, level = _parts(current or _NO_LABEL)
    label = f"{params.seuser or user}:{role}:{params.setype}:{params.selevel or level}"
    label = _NO_LABEL if params.setype == _NO_LABEL else label
    if label == current:
        return lines, label
    if label != _NO_LABEL:
        _refuse_if_substituted(store, params.target)
        store.require_type(str(params.setype), "file or device", "file_type", "device_node")
    # The last rule that matches wins, so a changed one keeps its place.
    rule = "    ".join([*key, label])
    changed = [rule if line.split()[:-1] == key else line for line in lines]
    return changed if local else [*lines, rule], label


def _label_in(lines: list[str], key: list[str]) -> str | None:
    return next((words[-1] for words in map(str.split, lines) if words[:-1] == key), None)


def _parts(label: str) -> list[str]:
    defaults = ["system_u", "object_r", "", "s0"]
    parts = [] if label == _NO_LABEL else label.split(":", 3)
    return parts + defaults[len(parts) :]


def _substitutions(store: PolicyStore, suffix: str = "") -> str:
    return f"{store.installed}/contexts/files/file_contexts.subs{suffix}"


def _refuse_if_substituted(store: PolicyStore, target: str) -> None:
    """A path is substituted before it is looked up, so such a rule would never apply."""
    lines = read_lines(_substitutions(store)) + read_lines(_substitutions(store, "_dist"))
    for alias, actual in (words for words in map(str.split, lines) if len(words) == 2):
        if target.startswith(f"{alias}/"):
            raise Failure(
                f"a rule for {target} would never apply, since {alias} is labelled as {actual} is",
                f"Use the target {actual}{target.removeprefix(alias)}.",
            )


def _substitute(store: PolicyStore, params: Params, context: Context) -> Result:
    """These take effect with no new policy."""
    path = _substitutions(store)
    lines = read_lines(path)
    current = _label_in(lines, [params.target])
    others = [line for line in lines if line.split()[:-1] != [params.target]]
    if params.state == "present" and current != params.substitute:
        return write_file(context, path, join_lines([*others, f"{params.target} {params.substitute}"]))
    if params.state == "absent" and current and params.substitute in (None, current):
        return write_file(context, path, join_lines(others))
    return Result()
