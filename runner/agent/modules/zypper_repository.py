"""Add, change, refresh or remove a repository for zypper."""

import os
import re
from glob import glob
from typing import Literal, NamedTuple

from runner.agent.context import Context
from runner.agent.host import commands
from runner.agent.host.files import operations
from runner.agent.host.files.diffs import fields_diff
from runner.agent.host.http import downloads, options
from runner.agent.host.os_release import os_release
from runner.agent.host.packages import repo_files
from runner.agent.host.packages.system import flags
from runner.agent.host.packages.zypper_tool import zypper
from runner.agent.result import Failure, Missing, Result
from runner.agent.spec import Parameters, one_of, param
from runner.agent.traits import Traits

TRAITS = Traits(collection="community.general")
EXAMPLE = """
- name: Add the vendor's repository
  zypper_repository:
    name: example
    repo: https://packages.example.com/sles/15
    auto_import_keys: true
"""
RETURNS = {"repodata": "The repository's settings.", "state": "The state that the task asked for."}

_DEFAULTS = {"enabled": "1", "autorefresh": "0", "gpgcheck": "1", "priority": "99"}
_FOLDER = "/etc/zypp/repos.d"
_SWITCHES = ("enabled", "autorefresh", "gpgcheck")

Settings = dict[str, str]


class Params(Parameters):
    name: str | None = param("The repository's alias. A .repo file brings its own.", None)
    repo: str | None = param("Its URL, or a .repo file's path or URL. `*` is all, for `runrefresh`.", None)
    state: Literal["absent", "present"] = param("Whether the repository is defined.", "present")
    description: str | None = param("The name that people see.", None)
    enabled: bool = param("Whether it is in use.", True)
    autorefresh: bool = param("Whether zypper refreshes its index by itself.", True, aliases=("refresh",))
    priority: int | None = param("The lowest number wins.", None)
    disable_gpg_check: bool = param("Accept it without signatures.", False)
    auto_import_keys: bool = param("Refresh a new or changed repository, and trust its key.", False)
    runrefresh: bool = param("Refresh its index now.", False)
    overwrite_multiple: bool = param("Replace both, if the alias and the URL belong to two.", False)

    rules = (one_of("name", "repo"),)


class Defined(NamedTuple):
    path: str
    settings: Settings


def run(params: Params, context: Context) -> Result:
    commands.require("zypper")
    if params.repo == "*":
        if not params.runrefresh:
            raise Failure("`repo: '*'` works only with `runrefresh: true`")
        _refresh(params, context)
        return Result(runrefresh=True)

    wanted = _wanted(params)
    found = [
        each for each in _defined() if any(_same(key, each.settings, wanted) for key in ("alias", "url"))
    ]
    present = params.state == "present"
    if present and len(found) > 1 and not params.overwrite_multiple:
        aliases = " and ".join(each.settings["alias"] for each in found)
        raise Failure(
            f"the alias and the URL match different repositories: {aliases}",
            "Set `overwrite_multiple: true` to replace them.",
        )
    converged = len(found) == 1 and all(_same(key, found[0].settings, wanted) for key in wanted)
    changed = not converged if present else bool(found)
    if changed and not context.check:
        _replace(context, found, wanted if present else None)
    if present and (params.runrefresh or (changed and params.auto_import_keys)) and wanted["enabled"] == "1":
        _refresh(params, context, wanted["alias"])

    before = {key: found[0].settings.get(key, "") for key in ("alias", "url", *wanted)} if found else {}
    sides = (before, {key: wanted[key] for key in (*before, *wanted) if key in wanted} if present else {})
    shown = ({key: options.without_password(value) for key, value in side.items()} for side in sides)
    diffs = [fields_diff("repository", *shown)] if changed else []
    return Result(changed, diffs=diffs, repodata=wanted, state=params.state)


def _wanted(params: Params) -> Settings:
    settings = {
        "alias": params.name,
        "url": params.repo,
        "name": params.description,
        "priority": None if params.priority is None else str(params.priority),
        "enabled": str(int(params.enabled)),
        "autorefresh": str(int(params.autorefresh)),
        "gpgcheck": str(int(not params.disable_gpg_check)),
    }
    wanted = {key: value for key, value in settings.items() if value}
    if params.repo and params.repo.endswith(".repo"):
        listed = _from_repo_file(params.repo)
        wanted |= {key: listed[key] for key in ("url", "name", "enabled", "gpgcheck") if key in listed}
        wanted.setdefault("alias", listed["alias"])
    if params.state == "present" and not {"alias", "url"} <= wanted.keys():
        raise Failure("`state: present` needs `repo`, and `name` too unless that is a .repo file")
    if any(wanted.get(key, "").startswith("-") for key in ("alias", "url")):
        raise Failure("a repository's alias or URL cannot start with a dash")
    return wanted


def _from_repo_file(source: str) -> Settings:
    text = (
        downloads.download(source).decode(errors="surrogateescape")
        if "://" in source
        else operations.read_text(source)
    )
    if text is None:
        raise Missing(f"there is no file {source}")
    repositories = _repositories(text, source)
    if len(repositories) != 1:
        raise Failure(f"{source} must define one repository, not {len(repositories)}")
    return repositories[0]


def _repositories(text: str, path: str) -> list[Settings]:
    return [
        options
        | {
            key: str(int(options[key].lower() in ("1", "yes", "true", "on")))
            for key in _SWITCHES
            if key in options
        }
        | {"alias": alias, "url": options.get("baseurl", "").partition("\n")[0]}
        for alias, options in repo_files.parse(text, path).items()
    ]


def _defined() -> list[Defined]:
    """From the files: zypper itself would take its lock and write its log."""
    return [
        Defined(path, _DEFAULTS | {"name": settings["alias"]} | settings)
        for path in sorted(glob(f"{_FOLDER}/*.repo"))
        for settings in _repositories(operations.read_text(path) or "", path)
    ]


def _same(key: str, defined: Settings, wanted: Settings) -> bool:
    if key == "url" and key in wanted:
        return _plain_url(defined[key]) == _plain_url(wanted[key])
    return key in wanted and defined.get(key) == wanted[key]


def _plain_url(url: str) -> str:
    """Without the differences that zypper makes when it saves a URL."""
    from urllib.parse import unquote

    url = re.sub(r"\$\{?releasever\b\}?", os_release().get("VERSION_ID", ""), unquote(url))
    url = re.sub(r"\$\{?basearch\b\}?", os.uname().machine, url)
    url = re.sub(r"^(dir|file):/+", "/", url)
    return re.sub(r"://[^/]*@", "://", url).rstrip("/")


def _replace(context: Context, old: list[Defined], new: Settings | None) -> None:
    saved = {each.path: operations.read_text(each.path) or "" for each in old}
    for each in old:
        context.preserve(each.path, "overwrite")  # zypper rewrites a file that defines several.
        zypper("removerepo", "--", each.settings["alias"]).checked()
    if new is None:
        return
    options = flags(
        (f"--name={new.get('name')}", "name" in new),
        (f"--priority={new.get('priority')}", "priority" in new),
        ("--disable", new["enabled"] == "0"),
        ("--refresh", new["autorefresh"] == "1"),
        ("--gpgcheck" if new["gpgcheck"] == "1" else "--no-gpgcheck", True),
    )
    context.preserve(f"{_FOLDER}/{new['alias'].replace('/', '_')}.repo")
    try:
        zypper("addrepo", "--check", *options, "--", new["url"], new["alias"]).checked()
    except Failure:
        for path, text in saved.items():
            operations.write_file(context, path, text, default_mode=0o644)
        raise


def _refresh(params: Params, context: Context, *aliases: str) -> None:
    if not context.check:
        trusting = flags(("--gpg-auto-import-keys", params.auto_import_keys))
        zypper(*trusting, "refresh", "--force", "--", *aliases).checked()
