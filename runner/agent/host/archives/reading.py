"""Reads tar and zip archives, so that a host needs neither program."""

import lzma
import stat
import tarfile
import time
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import IO, Self

from runner.agent.host import commands
from runner.agent.host.files import atomic_write
from runner.agent.host.files.content import CHUNK
from runner.agent.result import Failure

HARD_LINK = 0  # A kind beside those of `stat`.
_UTF8_NAME = 0x800  # A flag of a zip's member.
_ZSTD = b"\x28\xb5\x2f\xfd"
_HANDLERS = {b"BZh": "TarBzipArchive", b"\xfd7zXZ": "TarXzArchive", _ZSTD: "TarZstdArchive"}
_DAMAGE = (tarfile.TarError, zipfile.BadZipFile, EOFError, zlib.error, lzma.LZMAError, NotImplementedError)


class Member:
    """One entry. For a file, it is also the Content."""

    sha1 = ""
    target = ""  # Of a link.
    owner: tuple[str, int] | None = None
    group: tuple[str, int] | None = None

    def __init__(
        self,
        name: str,
        kind: int,
        mode: int | None,
        size: int,
        mtime: float,
        reader: Callable[[], IO[bytes] | None],
    ) -> None:
        self.name, self.kind, self.mode, self.size, self.mtime = name, kind, mode, size, mtime
        self._reader = reader

    def chunks(self) -> Iterator[bytes]:
        if file := self._reader():
            with file:
                yield from iter(partial(file.read, CHUNK), b"")


class _StrictHeader(tarfile.TarInfo):
    """tarfile takes a damaged header for the archive's end, and so drops the rest in silence."""

    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> Self:
        try:
            return super().fromtarfile(archive)
        except (tarfile.InvalidHeaderError, tarfile.TruncatedHeaderError) as error:  # type: ignore[attr-defined]
            raise tarfile.ReadError(f"a member's header is damaged: {error}") from None


@contextmanager
def open_archive(path: str, shown: str) -> Iterator[tuple[str, Iterator[Member]]]:
    """Ansible's name for the format, and the members. Read them in order: going back is slow."""
    with open(path, "rb") as file:
        head = file.read(8)
    handler = next((name for magic, name in _HANDLERS.items() if head.startswith(magic)), "TgzArchive")
    try:
        with ExitStack() as stack:
            if head.startswith(_ZSTD):
                plain = stack.enter_context(atomic_write.temporary_file(atomic_write.scratch_folder(), []))
                commands.run_checked([commands.require("zstd"), "-dqf", "-o", plain, "--", path])
                path = plain
            if tarfile.is_tarfile(path):
                yield handler, _tar_members(stack.enter_context(tarfile.open(path, tarinfo=_StrictHeader)))
            elif zipfile.is_zipfile(path):
                yield "ZipArchive", _zip_members(stack.enter_context(zipfile.ZipFile(path)))
            else:
                raise Failure(
                    f"{shown} is not a tar or zip archive", "One compressed file needs a `command`."
                )
    except _DAMAGE as error:
        raise Failure(f"cannot read the archive {shown}: {error}", "Get a whole copy of it.") from None


def _tar_members(archive: tarfile.TarFile) -> Iterator[Member]:
    kinds = {tarfile.DIRTYPE: stat.S_IFDIR, tarfile.SYMTYPE: stat.S_IFLNK, tarfile.LNKTYPE: HARD_LINK}
    for info in archive:
        kind = stat.S_IFCHR if info.isdev() else kinds.get(info.type, stat.S_IFREG)
        name = f"{info.name}/" if info.isdir() else info.name
        member = Member(
            name, kind, info.mode & 0o7777, info.size, info.mtime, partial(archive.extractfile, info)
        )
        member.target, member.owner, member.group = (
            info.linkname,
            (info.uname, info.uid),
            (info.gname, info.gid),
        )
        yield member
    while archive.fileobj and archive.fileobj.read(CHUNK):  # A compressed stream's check sum is at its end.
        pass


def _zip_members(archive: zipfile.ZipFile) -> Iterator[Member]:
    for info in archive.infolist():
        if info.flag_bits & 1:
            raise Failure(f"{info.filename} in the archive is encrypted, which is not supported")
        unix = info.external_attr >> 16 if info.create_system == 3 else 0
        kind = stat.S_IFDIR if info.is_dir() else stat.S_IFLNK if stat.S_ISLNK(unix) else stat.S_IFREG
        mtime = time.mktime((*info.date_time, 0, 0, -1))
        name = info.filename
        if unix and not info.flag_bits & _UTF8_NAME and name == info.orig_filename:
            name = name.encode("cp437").decode(errors="surrogateescape")  # Its bytes, as unzip keeps them.
        member = Member(name, kind, unix & 0o777 or None, info.file_size, mtime, partial(archive.open, info))
        if kind == stat.S_IFLNK:
            member.target = next(member.chunks(), b"").decode(errors="surrogateescape")
        yield member
