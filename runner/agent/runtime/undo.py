"""What each path was before this run first changed it, kept on the node until the run ends."""

import json
import os
import stat
from collections.abc import Iterator
from contextlib import suppress

from runner.agent.runtime import state
from runner.agent.runtime.frames import Message
from runner.agent.runtime.interrupts import uninterrupted

_SMALL = 256 * 1024  # Copied, since a link would follow a change in place. Larger files are linked.
_COPY_BUDGET = 512 * 1024 * 1024
_IRRELEVANT = ("/proc/", "/sys/", "/dev/", "/var/log/", "/var/cache/")


class Undo:
    def __init__(self, places: state.Places, run_id: str) -> None:
        self._all_runs = f"{places.lasting}/undo"
        self._name = run_id.encode().hex()
        self._folder = f"{self._all_runs}/{self._name}"
        self._index = f"{self._folder}/index.jsonl"
        self._known: set[str] | None = None
        self._budget = _COPY_BUDGET

    def has_files(self) -> bool:
        return os.path.exists(self._index)

    def preserve(self, path: str, content: bool = True) -> None:
        """Never fails a task: a full disk may be just what the task is there to mend."""
        folder, name = os.path.split(os.path.abspath(path))
        path = os.path.join(os.path.realpath(folder), name)
        if self._known is None:
            self._known = {entry["path"] for entry in self._entries() if entry["kind"] != "attributes"}
        if path in self._known or path.startswith(_IRRELEVANT):
            return
        with uninterrupted, suppress(OSError):
            if not os.path.isdir(self._folder):
                for step in (os.path.dirname(self._all_runs), self._all_runs, self._folder):
                    os.makedirs(step, 0o700, exist_ok=True)
            entry = self._describe(path, content)
            if entry["kind"] != "attributes":
                self._known.add(path)
            with open(self._index, "ab") as index:
                index.write(state.record(entry))

    def _describe(self, path: str, content: bool) -> Message:
        try:
            status = os.lstat(path)
        except (FileNotFoundError, NotADirectoryError):
            return {"path": path, "kind": "absent"}
        entry: Message = {"path": path, "kind": "lost", "owner": [status.st_uid, status.st_gid]}
        entry |= {"mode": stat.S_IMODE(status.st_mode), "times": [status.st_atime_ns, status.st_mtime_ns]}
        if stat.S_ISDIR(status.st_mode):
            entry["kind"] = "folder"
        elif stat.S_ISLNK(status.st_mode):
            entry |= {"kind": "link", "target": os.readlink(path)}
        elif stat.S_ISREG(status.st_mode) and status.st_size > _SMALL and not content:
            entry["kind"] = "attributes"  # A link would share the new ones, and show in the file's `nlink`.
        elif stat.S_ISREG(status.st_mode) and (copy := self._keep(path, status.st_size)):
            entry |= {"kind": "file", "copy": copy}
        return entry

    def _keep(self, path: str, size: int) -> str | None:
        from runner.agent.host import staging

        name = os.urandom(8).hex()
        copy = f"{self._folder}/{name}"
        if size > _SMALL or size > self._budget:
            with suppress(OSError):
                os.link(path, copy)
                return name
            disk = os.statvfs(self._folder)
            if size > min(self._budget, disk.f_bavail * disk.f_frsize // 4):
                return None
        self._budget -= size
        try:
            with open(copy, "xb") as file:
                file.writelines(_chunks(path))
            staging.dress(copy, -1, -1, 0o600, like=path)
        except OSError:
            state.remove(copy)
            return None
        return name

    def _entries(self) -> Iterator[Message]:
        for line in state.read(self._index).splitlines():
            with suppress(ValueError):  # A full disk cut it short.
                yield json.loads(line)

    def restore(self) -> tuple[list[str], list[str]]:
        """Returns the paths that were put back, and those that could not be."""
        entries = list(self._entries())
        lost = set()
        for entry in reversed(entries):
            try:
                if not self._put_back(entry):
                    lost.add(entry["path"])
            except OSError:
                lost.add(entry["path"])
        self.discard()
        paths = dict.fromkeys(entry["path"] for entry in entries)
        return [path for path in paths if path not in lost], [path for path in paths if path in lost]

    def _put_back(self, entry: Message) -> bool:
        path, kind = entry["path"], entry["kind"]
        if kind == "lost" or (kind == "attributes" and os.path.islink(path)):
            return False
        if kind == "attributes":
            _dress(path, entry)
            return True
        is_folder = os.path.isdir(path) and not os.path.islink(path)
        if is_folder and kind != "folder":
            os.rmdir(path)
        elif not is_folder and kind in ("absent", "folder"):
            state.remove(path)
        if kind == "absent":
            return True
        os.makedirs(path if kind == "folder" else os.path.dirname(path), exist_ok=True)
        if kind == "folder":
            _dress(path, entry)
        else:
            self._replace(path, entry)
        return True

    def _replace(self, path: str, entry: Message) -> None:
        from runner.agent.host import staging

        new = staging.scratch_name(os.path.dirname(path))
        try:
            if entry["kind"] == "link":
                os.symlink(entry["target"], new)
                os.lchown(new, *entry["owner"])
            else:
                _bring(f"{self._folder}/{entry['copy']}", new, entry)
            staging.commit(new, path)
        finally:
            state.remove(new)

    def discard(self) -> None:
        self._known = None
        self._remove(self._name)

    def discard_other_runs(self) -> None:
        with suppress(OSError):
            for name in set(os.listdir(self._all_runs)) - {self._name}:
                self._remove(name)

    def _remove(self, name: str) -> None:
        with suppress(OSError):
            for file in os.scandir(f"{self._all_runs}/{name}"):
                os.unlink(file)
            os.rmdir(f"{self._all_runs}/{name}")
            os.rmdir(self._all_runs)


def _chunks(path: str) -> Iterator[bytes]:
    with open(path, "rb") as file:
        while chunk := file.read(_SMALL):
            yield chunk


def _bring(copy: str, new: str, entry: Message) -> None:
    from runner.agent.host import staging

    try:
        os.link(copy, new)  # It needs no room on a full disk.
    except OSError:
        with staging.staged(os.path.dirname(new), _chunks(copy)) as staged:
            staging.dress(staged, -1, -1, 0o600, like=copy)
            os.rename(staged, new)
    _dress(new, entry)


def _dress(path: str, entry: Message) -> None:
    if [(status := os.stat(path)).st_uid, status.st_gid] != entry["owner"]:  # A chown drops capabilities.
        os.chown(path, *entry["owner"])
    os.chmod(path, entry["mode"])
    os.utime(path, ns=tuple(entry["times"]))
