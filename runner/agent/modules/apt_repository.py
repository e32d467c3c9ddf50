"""Add or remove a one-line apt source, or a PPA."""

import json
import os
import re
from glob import glob
from typing import Any, Literal

from runner.agent.context import Context
from runner.agent.host import commands
from runner.agent.host.files import operations
from runner.agent.host.files.attributes import UNSPECIFIED
from runner.agent.host.files.folders import combined
from runner.agent.host.http import downloads
from runner.agent.host.os_release import os_release
from runner.agent.host.packages import apt_keyrings, openpgp
from runner.agent.host.packages.apt_get import Apt
from runner.agent.host.packages.locks import DEFAULT_TIMEOUT
from runner.agent.result import Failure, Result
from runner.agent.spec import Parameters, param

EXAMPLE = """
- name: Add the vendor's repository
  apt_repository:
    repo: deb [signed-by=/etc/apt/keyrings/example.gpg] https://packages.example.com/apt stable main
    filename: example
"""
RETURNS = {
    "repo": "The source, as the task gave it.",
    "state": "The state that it asked for.",
    "sources_added": "The files that were created.",
    "sources_removed": "The files that were deleted, having no line left.",
}

_MAIN_LIST = "/etc/apt/sources.list"
_FOLDER = "/etc/apt/sources.list.d"
_SOURCE = re.compile(r"deb(?:-src)? (?:\[[^]]*\] ?)?(\w[\w+.-]*:\S+) \S.*")


class Params(Parameters):
    repo: str = param("A line as sources.list has them, or `ppa:owner/name`.")
    state: Literal["absent", "present"] = param("Whether the source is in use.", "present")
    filename: str | None = param("The file for a new source, without `.list`. Unset, the URL names it.", None)
    mode: Any = param("The permissions of the files that are written.", None)
    update_cache: bool = param(
        "After a change, refresh the index. If that fails, the change is undone.",
        True,
        aliases=("update-cache",),
    )
    update_cache_retries: int = param("How many times to try the refresh.", 5)
    update_cache_retry_max_delay: int = param("The longest pause between those tries, in seconds.", 12)
    codename: str | None = param("The Ubuntu release for a PPA, if not the node's.", None)
    validate_certs: bool = param("Check certificates when fetching a PPA's key.", True)
    install_python_apt: bool = param("Nothing to install: kplay needs no python3-apt.", True)


def run(params: Params, context: Context) -> Result:
    commands.require("apt-get")
    source, home = _source_and_file(params)
    paths = [_MAIN_LIST, *sorted(glob(f"{_FOLDER}/*.list"))]
    old = {path: operations.read_text(path) or "" for path in dict.fromkeys([*paths, home])}
    if params.state == "absent":
        new = {path: _without(text, source) for path, text in old.items()}
    else:
        new = _with(old, source, home)
    edits = {path: text for path, text in new.items() if text != old[path]}

    if edits and params.state == "present" and params.repo.startswith("ppa:") and not context.check:
        _trust_ppa(params, context, home)
    result = _save(context, edits, params.mode)
    if edits and params.update_cache and not context.check:
        try:
            apt = Apt(check=False, lock_timeout=DEFAULT_TIMEOUT)
            apt.update(params.update_cache_retries, params.update_cache_retry_max_delay)
        except Failure:
            _save(context, {path: old[path] for path in edits}, None)
            raise
    result.values |= {
        "repo": params.repo,
        "state": params.state,
        "sources_added": [path for path in edits if not old[path]],
        "sources_removed": [path for path, text in edits.items() if not text],
    }
    return result


def _source_and_file(params: Params) -> tuple[str, str]:
    if params.repo.startswith("ppa:"):
        release = os_release()
        codename = params.codename or release.get("UBUNTU_CODENAME") or release.get("VERSION_CODENAME")
        source = "deb https://ppa.launchpadcontent.net/{}/{}/ubuntu {} main".format(*_ppa(params), codename)
        label = f"{params.repo} {codename}"
    else:
        source = _source_in(params.repo)
        if "\n" in params.repo.strip() or not (match := _SOURCE.fullmatch(source)):
            raise Failure(
                f"{params.repo!r} is not an apt source",
                "Write one line: deb [options] URL suite component",
            )
        label = re.sub(r"^\w+://([^/]*@)?", "", match[1])
    name = params.filename or "_".join(re.findall(r"[A-Za-z0-9]+", label))
    return source, os.path.join(_FOLDER, f"{name}.list")


def _source_in(line: str) -> str:
    """Without its comment or surplus spaces."""
    return " ".join(line.partition("#")[0].split())


def _without(text: str, source: str) -> str:
    return "".join(line for line in text.splitlines(keepends=True) if _source_in(line) != source)


def _with(lists: dict[str, str], source: str, home: str) -> dict[str, str]:
    if any(_without(text, source) != text for text in lists.values()):
        return lists
    for path, text in lists.items():
        lines = text.splitlines(keepends=True)
        for number, line in enumerate(lines):
            lines[number] = line.lstrip("# \t")
            if _source_in(lines[number]) == source:  # It was only commented out.
                return lists | {path: "".join(lines)}
            lines[number] = line
    ending = "\n" if lists[home] and not lists[home].endswith("\n") else ""
    return lists | {home: f"{lists[home]}{ending}{source}\n"}


def _save(context: Context, texts: dict[str, str], mode: Any) -> Result:
    attributes = UNSPECIFIED.but(mode=mode)
    return combined(
        operations.write_file(context, path, text, attributes, default_mode=0o644, make_parents=True)
        if text
        else operations.remove_file(context, path)
        for path, text in texts.items()
    )


def _ppa(params: Params) -> tuple[str, str]:
    if not (match := re.fullmatch(r"ppa:([\w.+-]+)(?:/([\w.+-]+))?", params.repo)):
        raise Failure(f"{params.repo!r} is not the name of a PPA", "Write a PPA as ppa:owner/name.")
    return match[1], match[2] or "ppa"


def _trust_ppa(params: Params, context: Context, list_file: str) -> None:
    url = "https://api.launchpad.net/1.0/~{}/+archive/{}".format(*_ppa(params))
    fingerprint = json.loads(downloads.download(url, validate_certs=params.validate_certs))[
        "signing_key_fingerprint"
    ]
    if not any(
        key.answers_to(fingerprint) for path in apt_keyrings.trusted() for key in apt_keyrings.read(path)
    ):
        keys = openpgp.fetch_from_keyserver("hkps://keyserver.ubuntu.com", fingerprint, params.validate_certs)
        name = os.path.basename(list_file).removesuffix(".list")
        apt_keyrings.write(context, f"/etc/apt/trusted.gpg.d/{name}.gpg", keys)
