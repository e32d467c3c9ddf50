"""Unpacks wheels in the pod's file system, since a native extension loads with the image as its root."""

import gc
import os
import re
import sys
from collections.abc import Iterable
from contextlib import suppress
from importlib import import_module
from io import BytesIO
from types import ModuleType

from runner.agent.nsenter import image
from runner.agent.result import Failure

# A wheel may keep its packages in a folder that an installer would merge with the top.
_DATA_FOLDER = re.compile(r"^[^/]+\.data/(?:purelib|platlib)/")
# Libraries that are slow to import, and whose import starts no thread and reads nothing of a task's.
_SAFE_TO_SHARE = ("cryptography", "jinja2", "lxml", "packaging", "passlib", "yaml")


class Wheels:
    """One bundle, unpacked. A task sees its libraries only after `activate`."""

    def __init__(self, bundle: bytes) -> None:
        self._folder = _unpack(bundle)
        self._imported: dict[str, ModuleType] = {}
        self._tried: set[str] = set()

    def warm_up(self, names: Iterable[str]) -> None:
        """In the fork server, so that its forks need not import them again."""
        wanted = [it for it in names if it.partition(".")[0] in _SAFE_TO_SHARE and it not in self._tried]
        if not wanted:
            return
        self._tried.update(wanted)
        before = set(sys.modules)
        sys.path.insert(0, self._folder)
        sys.modules.update(self._imported)
        try:
            for name in wanted:
                with suppress(Exception):  # The module meets it again, and may expect it.
                    import_module(name)
        finally:
            sys.path.remove(self._folder)
            for name in sys.modules.keys() - before:
                if name.partition(".")[0] not in sys.stdlib_module_names:
                    self._imported[name] = sys.modules.pop(name)
        gc.freeze()

    def activate(self) -> None:
        """For a process that runs one module. It leaves what it compiles there for the next."""
        sys.path.insert(0, self._folder)
        sys.modules.update(self._imported)
        sys.pycache_prefix, sys.dont_write_bytecode = f"{self._folder}/__pycache__", False


def _unpack(bundle: bytes) -> str:
    """Returns a folder that every user can read, and only root can write."""
    from tempfile import mkdtemp
    from zipfile import ZipFile

    try:
        folder = mkdtemp(prefix="kplay-wheels-", dir=image.path("/tmp"))
        with ZipFile(BytesIO(bundle)) as wheels:
            for name in wheels.namelist():
                with ZipFile(BytesIO(wheels.read(name))) as wheel:
                    for member in wheel.infolist():
                        member.filename = _DATA_FOLDER.sub("", member.filename) or "."
                        wheel.extract(member, folder)
        os.chmod(folder, 0o755)
    except OSError as error:
        raise Failure(
            f"the wheels for `--module-requirement` cannot be unpacked in the pod's /tmp: {error.strerror}",
            "Make room on the runtime's disk, or leave the pod's root file system writable.",
        ) from None
    return folder
