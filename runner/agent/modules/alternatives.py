"""Install, select or remove one of a command's alternatives, with `update-alternatives`."""

import os
import re
from typing import Any, Literal, NamedTuple

from runner.agent.context import Context
from runner.agent.host import commands
from runner.agent.result import Failure, Missing, Result
from runner.agent.spec import HostPath, Parameters, one_of, param
from runner.agent.traits import Traits

TRAITS = Traits(collection="community.general")
EXAMPLE = """
- name: Use the legacy iptables
  alternatives:
    name: iptables
    path: /usr/sbin/iptables-legacy
"""
RETURNS = {"msg": "What was done."}

_DATABASES = ("/var/lib/dpkg/alternatives", "/var/lib/alternatives", "/var/lib/rpm/alternatives")
_DEFAULT_PRIORITY = 50


class Params(Parameters):
    name: str = param("The group of alternatives, such as `editor`.")
    path: HostPath | None = param("The real program.", None)
    family: str | None = param(
        "On RedHat, the family to install into, or to select if there is no `path`.", None
    )
    link: HostPath | None = param("The link that users run. Needed for a new group, and on RedHat.", None)
    priority: int | None = param("Its rank in automatic mode. A new alternative gets 50.", None)
    state: Literal["selected", "present", "auto", "absent"] = param(
        "All but `absent` install it. `selected` also points the link at it; `auto` lets priority decide.",
        "selected",
    )
    subcommands: list[dict[str, Any]] | None = param(
        "Links that follow this one, each with `name`, `link` and `path`.", None, aliases=("slaves",)
    )

    rules = (one_of("path", "family"),)


class Choice(NamedTuple):
    priority: int
    family: str
    followers: dict[str, str]  # The path of each, by name.


class LinkGroup:
    """Reads `--display`, in both Debian's and RedHat's wording."""

    def __init__(self, display: str) -> None:
        def find(pattern: str) -> list[Any]:
            return re.findall(pattern, display, re.MULTILINE)

        self.manual = bool(find(r" - (manual mode|status is manual)"))
        self.current = "".join(find(r"^\s*link currently points to (.*)"))
        self.link = "".join(find(r"^\s*link \S+ is (/.*)"))
        self.follower_links = dict(find(r"^\s*(?:slave|follower) (\S+) is (/.*)"))
        self.choices = {
            path: Choice(
                int(priority), family, dict(re.findall(r"(?:slave|follower) (\S+): (/.*)", followers))
            )
            for path, family, priority, followers in find(
                r"^(/.*?) - (?:family (\S+) )?priority (-?\d+)((?:\n .*)*)"
            )
        }


def run(params: Params, context: Context) -> Result:
    if any(each.keys() != {"name", "link", "path"} for each in params.subcommands or []):
        raise Failure("each of `subcommands` must have `name`, `link` and `path`, and nothing else")
    program = commands.require("update-alternatives")
    group = LinkGroup(commands.run([program, "--display", params.name], env=commands.UNTRANSLATED).stdout)
    steps = _steps(group, params)
    if steps and not context.check:
        for path in _files(group, params):
            context.preserve(path)
        for arguments in steps.values():
            commands.run_checked([program, *arguments])
    result = Result(bool(steps), msg=" ".join(steps))
    if steps:
        result.diffs = [{"path": f"alternatives {params.name}", "prepared": "\n".join([*steps, ""])}]
    return result


def _files(group: LinkGroup, params: Params) -> list[str]:
    """What `update-alternatives` may write."""
    links = [(params.name, group.link), (params.name, params.link), *group.follower_links.items()]
    links += [(each["name"], each["link"]) for each in params.subcommands or []]
    links += [(name, "") for choice in group.choices.values() for name in choice.followers]
    return [
        *(f"{folder}/{params.name}" for folder in _DATABASES if os.path.isdir(folder)),
        *(f"/etc/alternatives/{name}" for name, _ in links),
        *(link for _, link in links if link),
    ]


def _steps(group: LinkGroup, params: Params) -> dict[str, list[str]]:
    """What to say of each step, and its arguments."""
    name, path = params.name, params.path
    steps = {}
    if params.state == "absent":
        for each, choice in group.choices.items():
            if each == path or (not path and choice.family == params.family):
                steps[f"Remove alternative '{each}' from '{name}'."] = ["--remove", name, each]
        return steps
    if path and not _is_installed(path, group, params):
        steps[f"Install alternative '{path}' for '{name}'."] = _installation(path, group, params)
    current = group.choices.get(group.current)
    selected = group.current == path if path else current is not None and current.family == params.family
    # In automatic mode, installing may move the link.
    if params.state == "selected" and (not selected or (steps and not group.manual)):
        target = path or str(params.family)
        steps[f"Set alternative '{target}' for '{name}'."] = ["--set", name, target]
    if params.state == "auto" and group.manual:
        steps[f"Set alternative to auto for '{name}'."] = ["--auto", name]
    return steps


def _is_installed(path: str, group: LinkGroup, params: Params) -> bool:
    choice = group.choices.get(path)
    if choice is None or params.priority not in (None, choice.priority):
        return False
    return not params.subcommands or (
        choice.followers == {each["name"]: each["path"] for each in params.subcommands}
        and all(group.follower_links.get(each["name"]) in (None, each["link"]) for each in params.subcommands)
    )


def _installation(path: str, group: LinkGroup, params: Params) -> list[str]:
    if not os.path.exists(path):
        raise Missing(f"the alternative {path} does not exist", "Install it in an earlier task.")
    if not (link := params.link or group.link):
        raise Missing(f"installing an alternative for `{params.name}` needs `link`")
    known = group.choices.get(path, Choice(_DEFAULT_PRIORITY, "", {}))
    arguments = [
        "--install",
        link,
        params.name,
        path,
        str(known.priority if params.priority is None else params.priority),
    ]
    if params.family:
        arguments += ["--family", params.family]
    kept = [  # Installing again, only for a new priority, must not drop the followers.
        {"link": group.follower_links[name], "name": name, "path": target}
        for name, target in known.followers.items()
        if name in group.follower_links
    ]
    for each in params.subcommands or kept:
        arguments += ["--slave", *(str(each[field]) for field in ("link", "name", "path"))]
    return arguments
