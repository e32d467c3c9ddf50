"""What each path was before this run first changed it, kept on the node for a rollback."""

import errno
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from runner.agent.context import Intent
from runner.agent.process.interrupts import uninterrupted
from runner.agent.protocol.frames import Message
from runner.agent.result import Failure
from runner.agent.spelling import first_few
from runner.agent.state import storage
from runner.agent.undo.store import Store

_SMALL = 256 * 1024  # Copied, since a link would follow a change in place. Larger files are linked.
_COPY_BUDGET = 512 * 1024 * 1024
_NEARLY_FULL = 256 * 1024 * 1024  # Or a tenth of a smaller disk.
NEVER_KEPT = ("/proc/", "/sys/", "/dev/", "/var/log/", "/var/cache/")
_UNLINKING = ("replace", "remove")
_PATHS_NAMED = 5

# The paths that were put back, and those that were not, or not wholly.
Restored = tuple[list[str], list[str]]


class _OverBudget(OSError):
    pass


class Undo:
    def __init__(self, dirs: storage.StateDirs, run_id: str) -> None:
        self.run_id = run_id
        name = run_id.encode().hex()
        self._volatile = Store(dirs.volatile, name)
        self._stores = [Store(dirs.lasting, name), self._volatile]
        self._known: dict[str, list[Message]] | None = None
        self._revisions: list[tuple[int, ...]] = []  # Those of the stores when we last looked.
        self._next_number = 0  # Orders the entries of both stores.
        self._unwritten: list[Message] = []  # Those that neither store had room for.
        self._unkept: dict[str, list[str]] = {}  # Paths still to be warned of, by the reason.
        self._full_disks: set[int] = set()
        self._budget = _COPY_BUDGET

    def has_files(self) -> bool:
        return bool(self._unwritten) or any(store.has_entries() for store in self._stores)

    def preserve(self, path: str, intent: Intent = "replace") -> None:
        """Raises Failure if nothing has room for it, unless it is being removed from a full disk."""
        self._preserve(path, intent, may_refuse=True)

    def preserve_if_possible(self, path: str, intent: Intent = "replace") -> None:
        self._preserve(path, intent, may_refuse=False)

    @contextmanager
    def keeping_only_changes(self) -> Iterator[None]:
        """For a module whose paths are guessed at. Forgets those that it left as they were."""
        from runner.agent.undo.entries import is_unchanged

        self._catch_up()
        first = self._next_number
        yield
        if self._next_number == first:
            return
        new = [[it for it in store.entries() if it.get("number", -1) >= first] for store in self._stores]
        newest_first = sorted((it for entries in new for it in entries), key=lambda it: -it["number"])
        oldest = {entry["path"]: entry for entry in newest_first}
        unchanged = {path for path, entry in oldest.items() if is_unchanged(entry)}
        for store, entries in zip(self._stores, new, strict=True):
            if unwanted := [entry for entry in entries if entry["path"] in unchanged]:
                with suppress(OSError):  # They do no harm where they are.
                    store.drop(unwanted)
                    self._budget += sum(entry["size"] for entry in unwanted if "copy" in entry)

    def take_warnings(self) -> list[str]:
        """Of the paths that could not be kept since the last call."""
        unkept, self._unkept = self._unkept, {}
        return [f"A rollback could not put back {named(paths)}: {why}." for why, paths in unkept.items()]

    def restore(self, leave: Callable[[str], bool] = lambda path: False) -> Restored:
        from runner.agent.undo.restore import restore

        entries = self.entries()
        lost = set(filter(leave, {entry["path"] for entry in entries}))
        lost |= restore([entry for entry in entries if entry["path"] not in lost])
        self.discard()
        paths = dict.fromkeys(entry["path"] for entry in entries)
        return [path for path in paths if path not in lost], [path for path in paths if path in lost]

    def discard(self) -> None:
        self._known, self._unwritten = None, []
        for store in self._stores:
            store.discard()

    def keep_for_later(self, ending: Message) -> None:
        """After the run. Large files go, since the run may have removed them to make room."""
        for store in self._stores:
            if store.has_entries():
                store.drop_files_over(_SMALL)
                with suppress(OSError):
                    storage.write_record(store.ending_path, ending)

    def ending(self) -> Message:
        """What `keep_for_later` was told, if anything."""
        return next(filter(None, (storage.read_record(store.ending_path) for store in self._stores)), {})

    def entries(self) -> list[Message]:
        entries = [entry for store in self._stores for entry in store.entries()] + self._unwritten
        return sorted(entries, key=lambda entry: entry.get("number", -1))

    def _catch_up(self) -> dict[str, list[Message]]:
        """The entries of each path. Another process may have added some, or rolled back."""
        revisions = [store.revision() for store in self._stores]
        if self._known is None or revisions != self._revisions:
            self._known, self._revisions = {}, revisions
            for entry in self.entries():
                self._known.setdefault(entry["path"], []).append(entry)
                self._next_number = entry.get("number", -1) + 1
        return self._known

    def _preserve(self, path: str, intent: Intent, may_refuse: bool) -> None:
        from runner.agent.undo.entries import describe, real_path

        path = real_path(path)
        if f"{path}/".startswith(tuple(f"{store.all_runs}/" for store in self._stores)):
            return
        if path.startswith(NEVER_KEPT):
            return
        earlier = self._catch_up().setdefault(path, [])
        with uninterrupted:
            entry = describe(path) | {"intent": intent, "number": self._next_number}
            if any(it["kind"] == "lost" for it in earlier):
                self._warn(path, "it could not be kept when this run first changed it")
            elif not _covered(entry, earlier):
                earlier.append(self._keep(entry, may_refuse))
                self._next_number += 1
                self._revisions = [store.revision() for store in self._stores]

    def _keep(self, entry: Message, may_refuse: bool) -> Message:
        """Returns the entry as it was recorded."""
        frees_space = entry["intent"] == "remove" and self._was_full(os.path.dirname(entry["path"]))
        errors = {}
        for store in self._stores:
            try:
                return self._keep_in(store, entry, frees_space)
            except OSError as error:
                errors[store.place] = error
        if any(isinstance(error, _OverBudget) for error in errors.values()):
            why = f"a Job copies at most {_COPY_BUDGET >> 20} MiB for its undo"
        else:
            causes = ", or ".join(f"in {place} ({error.strerror})" for place, error in errors.items())
            why = f"its undo cannot be kept {causes}"
            if may_refuse and not frees_space:
                raise Failure(
                    f"refusing to change {entry['path']}, since {why}",
                    "Make room in one of those folders: a task may remove files from a full disk. "
                    "Or set `kplay_guard: false` on this task, to go without a rollback.",
                )
        self._warn(entry["path"], why)
        lost = {"path": entry["path"], "kind": "lost", "number": entry["number"]}
        for store in self._stores:
            with suppress(OSError):
                store.append(lost)
                return lost
        self._unwritten.append(lost)
        return lost

    def _was_full(self, folder: str) -> bool:
        """At any removal of this Job: the first files make some room, which the undo must not take back."""
        device = os.stat(folder).st_dev
        if _is_nearly_full(folder):
            self._full_disks.add(device)
        return device in self._full_disks

    def _keep_in(self, store: Store, entry: Message, frees_space: bool) -> Message:
        store.create()
        if store is self._volatile and not store.can_spare(0):  # systemd and the runtime need the rest.
            raise _no_space()
        # What is kept on the disk that a task is clearing would free nothing.
        if entry["kind"] == "file" and frees_space and store.device() == entry["inode"][0]:
            raise _no_space()
        entry = dict(entry)
        try:
            self._keep_content(store, entry)
            store.append(entry)
        except OSError:
            store.drop_files_of(entry)
            raise
        return entry

    def _keep_content(self, store: Store, entry: Message) -> None:
        """Adds to the entry the names of what it has kept."""
        path, intent, size = entry["path"], entry["intent"], entry.get("size", 0)
        # Only a file that is losing this name is linked, or the link would show in its `nlink`.
        linkable = intent in _UNLINKING and "inode" in entry
        if linkable and (size > _SMALL or entry["links"] > 1 or entry["kind"] == "special"):
            with suppress(OSError):
                entry["hard_link"] = store.link(path)
        if entry["kind"] != "file" or (size > _SMALL and "hard_link" in entry):
            return
        if intent == "attributes":
            entry["kind"] = "attributes"
            if size <= _SMALL:
                with suppress(OSError):
                    entry |= {"copy": self._copy(store, entry, sparingly=True), "kind": "file"}
            return
        try:
            entry["copy"] = self._copy(store, entry, sparingly=size > _SMALL or intent == "remove")
        except OSError as error:
            if not linkable:
                raise
            try:
                entry["hard_link"] = entry.get("hard_link") or store.link(path)
            except OSError:
                raise error from None

    def _copy(self, store: Store, entry: Message, sparingly: bool) -> str:
        size = entry["size"]
        # A rewritten configuration file is what the undo is for, whatever else has used up the budget.
        if sparingly and size > self._budget:
            raise _OverBudget
        if sparingly and not store.can_spare(size):
            raise _no_space()
        name = store.copy(entry["path"])
        self._budget -= size
        return name

    def _warn(self, path: str, why: str) -> None:
        self._unkept.setdefault(why, []).append(path)


def _covered(entry: Message, earlier: list[Message]) -> bool:
    """Whether what is kept of a path already is enough for this change too."""
    if not earlier:
        return False
    if entry["intent"] == "attributes" or earlier[0]["kind"] in ("absent", "folder"):
        return True
    if entry["intent"] == "overwrite":
        return any("copy" in it for it in earlier) or entry.get("inode") != earlier[-1].get("inode")
    if any("copy" in it and it.get("links") == 1 for it in earlier):
        return True
    return any(it["kind"] != "attributes" and it.get("intent", "replace") in _UNLINKING for it in earlier)


def _is_nearly_full(folder: str) -> bool:
    disk = os.statvfs(folder)
    few_bytes = disk.f_bavail * disk.f_frsize < min(_NEARLY_FULL, disk.f_blocks * disk.f_frsize // 10)
    return few_bytes or disk.f_favail < disk.f_files // 100 or disk.f_favail == 0 < disk.f_files


def _no_space() -> OSError:
    return OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def named(paths: list[str]) -> str:
    return first_few(dict.fromkeys(paths), _PATHS_NAMED)
