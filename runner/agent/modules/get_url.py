"""Download a file to the node."""

import os
import re
import time
from typing import Any

from runner.agent.context import Context
from runner.agent.host.files import atomic_write
from runner.agent.host.files.attributes import DESCRIBED, FileAttributes, apply_attributes, describe
from runner.agent.host.files.content import OnDisk, digest
from runner.agent.host.files.operations import followed, write_file
from runner.agent.host.http.options import HttpOptions, freshness_headers, without_password
from runner.agent.result import Failure, Missing, Result
from runner.agent.spec import HostPath, param
from runner.agent.traits import Traits

TRAITS = Traits(only_changes_files=True)

EXAMPLE = """
- name: Install crictl's archive
  get_url:
    url: https://example.com/crictl.tar.gz
    dest: /opt/crictl.tar.gz
    checksum: sha256:https://example.com/crictl.tar.gz.sha256
"""
RETURNS = {
    "dest": "The file's path.",
    "url": "The URL.",
    "status_code": "The server's status, if it was asked.",
    "msg": "The server's answer, or why it was not asked.",
    "checksum_src": "The SHA-1 of the download.",
    "checksum_dest": "The SHA-1 of the file that was there.",
    "md5sum": "The MD5 of the download.",
    "elapsed": "The seconds that it took.",
    "backup_file": "The backup's path, if one was made.",
    **DESCRIBED,
}


class Params(FileAttributes, HttpOptions):
    url: str = param("An http, https, ftp or file URL.")
    dest: HostPath = param("The file to write, or a folder to put it in under the server's name for it.")
    checksum: str = param(
        "`ALGORITHM:DIGEST`, or `ALGORITHM:URL` of a list. A file that matches is kept.", ""
    )
    force: bool = param("Download even if the server says that the file is no newer than ours.", False)
    backup: bool = param("Keep the old content in a dated file beside it.", False)
    tmp_dest: HostPath | None = param("The folder for the download until it is checked; /var/tmp.", None)
    timeout: int = param("Seconds to wait for a silent server.", 10)
    url_username: str | None = param(
        "The user for basic or digest authentication.", None, aliases=("username",)
    )
    url_password: str | None = param("That user's password.", None, aliases=("password",))


def run(params: Params, context: Context) -> Result:
    started = time.monotonic()
    folder = params.dest if params.dest.endswith("/") else os.path.dirname(params.dest) or "."
    for needed in filter(None, (folder, params.tmp_dest)):
        if not os.path.isdir(needed):
            raise Missing(f"the folder {needed} does not exist", "Create it in an earlier task.")
    try:
        result = _obtain(params, context)
    except Failure as failure:
        result = failure.result
    dest = result.values.setdefault("dest", params.dest)
    result.values.update(describe(dest), url=without_password(params.url))
    result.values["elapsed"] = int(time.monotonic() - started)
    return result


def _obtain(params: Params, context: Context) -> Result:
    expected = _expected(params)
    exists = os.path.isfile(params.dest)
    if exists and expected and not params.force and _digest(params.dest, expected[0]) == expected[1]:
        return _kept(params, context, "file already exists", checksum_src=None, checksum_dest=None)

    from runner.agent.host.http.client import request

    headers = freshness_headers(params.dest, params.force or (exists and expected is not None))
    with request(params.url, params, headers=headers) as response:
        if response.status == 304 and exists:
            return _kept(params, context, response.message, status_code=304)
        response.require_ok()
        dest = os.path.join(params.dest, response.file_name) if os.path.isdir(params.dest) else params.dest
        if context.check and not os.path.exists(dest):
            result = Result(True, diffs=[{"path": dest, "prepared": "The file would be downloaded.\n"}])
        else:
            with atomic_write.temporary_file(
                params.tmp_dest or atomic_write.scratch_folder(), response.chunks()
            ) as download:
                result = _install(params, context, download, dest, expected)
    result.values.update(dest=dest, msg=response.message, status_code=response.status)
    return result


def _kept(params: Params, context: Context, message: str, **values: Any) -> Result:
    result = apply_attributes(context, followed(params.dest), params)
    result.values.update(values)
    result.values["msg"] = f"{message} but file attributes changed" if result.changed else message
    return result


def _install(
    params: Params, context: Context, download: str, dest: str, expected: tuple[str, str] | None
) -> Result:
    if expected and (actual := _digest(download, expected[0])) != expected[1]:
        raise Failure(
            f"the download's {expected[0]} checksum is {actual}, not {expected[1]}",
            f"See whether `url` and `checksum` are for one version. {dest} was not written.",
        )
    content = OnDisk(download)
    before = OnDisk(dest).sha1 if os.path.isfile(dest) else None
    result = write_file(context, dest, content, params, backup=params.backup, follow=before == content.sha1)
    result.values.update(checksum_src=content.sha1, checksum_dest=before, md5sum=_digest(download, "md5"))
    return result


def _digest(path: str, algorithm: str) -> str:
    return digest(OnDisk(path).chunks(), algorithm)


def _expected(params: Params) -> tuple[str, str] | None:
    """The algorithm and the digest."""
    if not params.checksum:
        return None
    algorithm, _, value = params.checksum.partition(":")
    if re.match(r"(https?|ftp|file)://", value.strip()):
        value = _listed(params, value.strip())
    value = re.sub(r"\W", "", value).lower()
    if not re.fullmatch(r"[0-9a-f]+", value):
        raise Failure("`checksum` holds no digest", "Write it as sha256:DIGEST, or sha256:URL of a list.")
    digest([], algorithm)  # An unknown algorithm fails before the download.
    return algorithm, value


def _listed(params: Params, url: str) -> str:
    """The file's digest, from a list in the form of sha256sum, with or without `--tag`."""
    from runner.agent.host.http.client import name_in, request

    with request(url, params) as response:
        response.require_ok()
        text = response.read().decode(errors="replace")
    if len(text.split()) == 1:
        return text
    name = name_in(params.url)
    for line in map(str.strip, text.splitlines()):
        entry = re.fullmatch(r"\S+ \((?P<name>.*)\) = (?P<digest>\w+)", line)
        entry = entry or re.fullmatch(r"(?P<digest>\w+)\s+\*?(?P<name>.*)", line)
        if entry and entry["name"].lstrip("./") == name.lstrip("."):
            return entry["digest"]
    raise Failure(
        f"the list {without_password(url)} has no checksum for {name}",
        "Name another list, or give the digest itself.",
    )
