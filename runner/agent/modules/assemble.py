"""Join the files of a folder, in the order of their names, into one file."""

import os
from collections.abc import Iterator

from runner.agent.context import Context
from runner.agent.host.files import atomic_write
from runner.agent.host.files.attributes import describe
from runner.agent.host.files.content import Content, OnDisk, digest
from runner.agent.host.files.copying import PLACED
from runner.agent.host.files.editing import pattern
from runner.agent.host.files.operations import Replacing, write_file
from runner.agent.result import Failure, Missing, Result
from runner.agent.spec import HostPath, param
from runner.agent.traits import Traits

TRAITS = Traits(only_changes_files=True)

EXAMPLE = """
- name: Build the multipath configuration
  assemble:
    src: /etc/multipath/fragments
    dest: /etc/multipath.conf
"""
RETURNS = PLACED


class Params(Replacing):
    src: HostPath = param("The folder of fragments.")
    dest: HostPath = param("The file to write.")
    remote_src: bool = param("The folder is on the node. If false, it is in the role's `files`.", True)
    regexp: str | None = param("Take only the files whose names match this.", None)
    ignore_hidden: bool = param("Leave out names that start with a dot.", False)
    delimiter: str | None = param("A line to put between fragments. Escapes such as `\\n` work.", None)
    decrypt: bool = param("Open vault files among the controller's fragments.", True)

    def fragments(self, folder: str) -> list[str]:
        if not os.path.exists(folder):
            raise Missing(f"the folder {folder} does not exist", "Check `src` and `remote_src`.")
        if not os.path.isdir(folder):
            raise Failure(f"{folder} is not a folder", "Give `src` the folder that holds the fragments.")
        wanted = pattern("regexp", self.regexp or "")
        names = (name for name in os.listdir(folder) if not (self.ignore_hidden and name.startswith(".")))
        return sorted(name for name in names if wanted.search(name) and os.path.isfile(f"{folder}/{name}"))


def run(params: Params, context: Context) -> Result:
    fragments: list[Content] = (
        [OnDisk(os.path.join(params.src, name)) for name in params.fragments(params.src)]
        if params.remote_src
        else [context.uploads[name] for name in sorted(context.uploads)]
    )
    with atomic_write.temporary_file(
        atomic_write.scratch_folder(), _joined(fragments, _delimiter(params))
    ) as whole:
        content = OnDisk(whole)
        result = write_file(
            context,
            params.dest,
            content,
            params,
            validate=params.validate,
            backup=params.backup,
            follow=False,
        )
        result.values.update(checksum=content.sha1, md5sum=digest(content.chunks(), "md5"))
    result.values.update(describe(params.dest), src=params.src, dest=params.dest, msg="OK")
    return result


def _delimiter(params: Params) -> bytes:
    try:
        line = os.fsencode(params.delimiter or "").decode("unicode_escape").encode("latin-1")
    except UnicodeError as error:
        raise Failure(f"`delimiter` has a bad escape: {error}") from None
    return line + b"\n" if line and not line.endswith(b"\n") else line


def _joined(fragments: list[Content], delimiter: bytes) -> Iterator[bytes]:
    between = b""
    for fragment in fragments:
        yield between
        chunk = b""
        for chunk in fragment.chunks():
            yield chunk
        between = delimiter if chunk.endswith(b"\n") else b"\n" + delimiter
