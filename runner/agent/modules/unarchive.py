"""Unpack a tar or zip archive into a folder. Only the files that differ are written."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from runner.agent.context import Context
from runner.agent.convert import convert
from runner.agent.host.archives.tar_options import TarOptions
from runner.agent.host.files import atomic_write
from runner.agent.host.files.attributes import DESCRIBED, FileAttributes, describe
from runner.agent.host.files.operations import require_file
from runner.agent.host.http.options import HttpOptions, without_password
from runner.agent.result import Failure, Missing, Result
from runner.agent.spec import HostPath, exclusive, param
from runner.agent.traits import Traits

TRAITS = Traits(only_changes_files=True)

EXAMPLE = """
- name: Unpack the CNI plugins
  unarchive:
    src: https://example.com/cni-plugins.tgz
    dest: /opt/cni/bin
    remote_src: true
"""
RETURNS = {
    "dest": "The folder.",
    "src": "The archive.",
    "handler": "The archive's format, by Ansible's name for it.",
    "files": "The members' names, with `list_files`.",
    **DESCRIBED,
}
_NAMES_SHOWN = 200


class Params(FileAttributes):
    src: HostPath = param(
        "The archive: zip, or tar with gzip, bzip2, xz or zstd. With `remote_src`, also a URL."
    )
    dest: HostPath = param("The folder to unpack into. It must exist.")
    remote_src: bool = param("The archive is on the node or at a URL, not on the controller.", False)
    copy: bool = param("The opposite of `remote_src`, as older roles write it.", True)
    creates: HostPath | None = param("Skip the task if this path exists.", None)
    include: list[str] = param("Unpack only these members.", [])
    exclude: list[str] = param("Leave out the members that match these globs.", [])
    keep_newer: bool = param("Keep a file that is newer than the archive's.", False)
    list_files: bool = param("Return the members' names as `files`.", False)
    extra_opts: list[str] = param(
        "Options of tar, such as `--strip-components=1`, `--transform` and `--no-same-owner`.", []
    )
    validate_certs: bool = param("Check the certificate of an https `src`.", True)
    decrypt: bool = param("Open an archive on the controller that is a vault file.", True)
    io_buffer_size: int = param("Accepted for Ansible's sake: members are streamed in small pieces.", 65536)

    rules = (exclusive("copy", "remote_src"), exclusive("include", "exclude"))

    @classmethod
    def serves(cls, word: str, value: object) -> bool:
        try:
            TarOptions(convert(value, list[str], expand_paths=False) if word == "extra_opts" else [], [], [])
        except (Failure, ValueError):
            return False
        return True

    @property
    def is_remote(self) -> bool:
        return self.remote_src or not self.copy


def run(params: Params, context: Context) -> Result:
    if params.creates and os.path.exists(params.creates):
        return Result(skipped=True, msg=f"skipped, since {params.creates} exists")
    options = TarOptions(params.extra_opts, params.include, params.exclude)
    options.keep_newer |= params.keep_newer
    if not os.path.isdir(params.dest):
        kind = Failure if os.path.exists(params.dest) else Missing
        raise kind(f"there is no folder {params.dest} to unpack into", "Create it in an earlier task.")

    from runner.agent.host.archives.extraction import Extraction
    from runner.agent.host.archives.reading import open_archive

    shown = without_password(params.src)
    extraction = Extraction(context, params.dest, params, options)
    with _on_disk(params, context) as path, open_archive(path, shown) as (handler, members):
        extraction.survey(members)
        changed = extraction.apply()
    result = Result(bool(changed), handler=handler, dest=params.dest, src=shown, **describe(params.dest))
    if changed:
        more = [f"and {len(changed) - _NAMES_SHOWN} more"] if len(changed) > _NAMES_SHOWN else []
        lines = [f"unpack {name}" for name in changed[:_NAMES_SHOWN]] + more
        result.diffs = [{"path": params.dest, "prepared": "\n".join(lines) + "\n"}]
    if params.list_files:
        stored = "--show-stored-names" in params.extra_opts or not (options.strip or options.transforms)
        result.values["files"] = [
            member.name if stored else name + "/" * member.name.endswith("/")
            for name, member in extraction.members.items()
        ]
    return result


@contextmanager
def _on_disk(params: Params, context: Context) -> Iterator[str]:
    if not params.is_remote:
        with atomic_write.temporary_file(
            atomic_write.scratch_folder(), context.uploads["src"].chunks()
        ) as path:
            yield path
    elif "://" in params.src:
        from runner.agent.host.http.client import request

        with request(params.src, HttpOptions.parse({"validate_certs": params.validate_certs})) as response:
            response.require_ok()
            with atomic_write.temporary_file(atomic_write.scratch_folder(), response.chunks()) as path:
                yield path
    else:
        require_file(params.src)
        yield params.src
