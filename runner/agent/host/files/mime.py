"""A file's media type and character set, in the words of the `file` program."""

import codecs
import os
import stat

from runner.agent.host import commands

_SPECIAL = {
    stat.S_IFDIR: "directory",
    stat.S_IFLNK: "symlink",
    stat.S_IFCHR: "chardevice",
    stat.S_IFBLK: "blockdevice",
    stat.S_IFIFO: "fifo",
    stat.S_IFSOCK: "socket",
}
_SIGNATURES = {
    b"\x7fELF": "application/x-executable",
    b"\x1f\x8b": "application/gzip",
    b"BZh": "application/x-bzip2",
    b"\xfd7zXZ": "application/x-xz",
    b"\x28\xb5\x2f\xfd": "application/zstd",
    b"PK\x03\x04": "application/zip",
}


def ask_file_program(path: str) -> tuple[str, str] | None:
    if program := commands.which("file"):
        answer = commands.run([program, "--brief", "--mime-type", "--mime-encoding", "--", path]).stdout
        kind, found, charset = answer.strip().partition("; charset=")
        return (kind, charset) if found else None
    return None


def guess(path: str) -> tuple[str, str]:
    """The common kinds, from the first bytes and with no process started."""
    if special := _SPECIAL.get(stat.S_IFMT(os.lstat(path).st_mode)):
        return f"inode/{special}", "binary"
    try:
        with open(path, "rb", buffering=0) as file:
            head = file.read(4096)
    except OSError:
        return "unknown", "unknown"
    if not head:
        return "inode/x-empty", "binary"
    known = next((kind for start, kind in _SIGNATURES.items() if head.startswith(start)), None)
    if known or b"\0" in head:
        return known or "application/octet-stream", "binary"
    script = head.startswith(b"#!") and head.partition(b"\n")[0].endswith(b"sh")
    text = codecs.utf_8_decode(head, "replace")[0]
    charset = "us-ascii" if head.isascii() else "iso-8859-1" if "\ufffd" in text else "utf-8"
    return "text/x-shellscript" if script else "text/plain", charset
