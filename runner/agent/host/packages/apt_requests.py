"""Turns the packages that a task names into the arguments that apt-get still has to act on."""

import os
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from runner.agent.host import commands
from runner.agent.host.packages import dpkg
from runner.agent.host.packages.apt_get import Apt, Offer
from runner.agent.host.packages.changes import NotInIndex
from runner.agent.host.packages.system import has_wildcard
from runner.agent.result import Failure, Missing

_REQUEST = re.compile(r"([^<>=/]+)(?:(>=|<=|=|<|>)([^<>=]+)|/([\w.-]+))?")


class Request(NamedTuple):
    name: str
    operator: str = ""
    version: str = ""
    release: str = ""

    def accepts(self, version: str | None) -> bool:
        if version is None or not self.operator:
            return version is not None
        if self.operator == "=":
            return fnmatchcase(version, self.version)
        return dpkg.compare(version, self.operator, self.version)


def parse(names: Sequence[str], database: dpkg.Database) -> list[Request]:
    requests = []
    for text in names:
        if not (match := _REQUEST.fullmatch(text)):
            raise Failure(
                f"{text!r} is not a package that apt can look up",
                "Write name, name=1.0 or name>=1.0. A package file goes in `deb`.",
            )
        name, *constraint = match.groups("")
        requests.append(Request(database.key(name), *constraint))
    return requests


def expand(requests: Sequence[Request], apt: Apt) -> list[Request]:
    """Replace each wildcard by the packages in the index that it matches."""
    known = sorted(apt.names()) if any(has_wildcard(request.name) for request in requests) else []
    expanded = []
    for request in requests:
        pattern, colon, arch = request.name.partition(":")
        names = [name for name in known if fnmatchcase(name, pattern)] if has_wildcard(pattern) else [pattern]
        if not names:
            raise NotInIndex(f"No package(s) matching '{request.name}' available")
        expanded += [request._replace(name=name + colon + arch) for name in names]
    return expanded


def to_install(requests: Sequence[Request], database: dpkg.Database, apt: Apt, latest: bool) -> list[str]:
    wanting = [each for each in requests if latest or not each.accepts(database.version(each.name))]
    offers = apt.offers([request.name for request in wanting]) if wanting else {}
    arguments = (_argument(request, offers.get(request.name), database) for request in wanting)
    return [argument for argument in arguments if argument]


def _argument(request: Request, offer: Offer | None, database: dpkg.Database) -> str | None:
    # Only names that apt knows go on: it would read another as a pattern, or `name-` as a removal.
    if offer is None:
        raise NotInIndex(f"No package matching '{request.name}' is available")
    installed = database.version(request.name)
    if request.release:
        return f"{request.name}/{request.release}"
    if request.operator:
        # A range stays with the candidate if it can, so that the node's pins are respected.
        preferred = [offer.candidate] if request.operator != "=" or has_wildcard(request.version) else []
        version = next((each for each in (*preferred, *offer.versions) if request.accepts(each)), None)
        if version is None:
            raise NotInIndex(
                f"no repository offers {request.name}{request.operator}{request.version}"
                f" (the index has {', '.join(offer.versions[:8]) or 'no version'})"
            )
        return None if version == installed else f"{request.name}={version}"
    if offer.candidate is None:
        return None if installed or database.provides(request.name) else request.name
    return None if offer.candidate == installed else request.name


def to_remove(requests: Sequence[Request], database: dpkg.Database, purge: bool) -> list[str]:
    return [
        name
        for name, package in database.packages.items()
        if package.unpacked or (purge and package.status == "config-files")
        if any(fnmatchcase(name, each.name) and each.accepts(package.version) for each in requests)
    ]


def file_to_install(path: str, folder: str, database: dpkg.Database, downgrade: bool) -> str | None:
    """The argument for a .deb, unless that very version is installed."""
    if not os.path.isfile(path):
        raise Missing(f"there is no package file {path}", "Copy it to the node first, or give a URL.")
    show = [commands.require("dpkg-deb"), "--show", "--showformat=${Package}:${Architecture} ${Version}"]
    name, version = commands.run_checked([*show, os.path.abspath(path)]).stdout.split()
    installed = database.version(database.key(name))
    if installed == version:
        return None
    if installed and not downgrade and dpkg.compare(installed, ">", version):
        raise Failure(
            f"A later version is already installed: {database.key(name)} {installed}, not {version}",
            "Set `allow_downgrade: true` to replace it.",
        )
    link = os.path.join(folder, f"{name.replace(':', '_')}.deb")  # apt knows a file by this suffix.
    if not os.path.lexists(link):
        os.symlink(os.path.abspath(path), link)
    return link
