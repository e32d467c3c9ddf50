"""Lets the agent outlast a play that moves the runtime's data to another disk, which deletes the image.

The container's overlay goes on serving what the kernel still has in use, and nothing else.
"""

import json
import os
import re
import sys
from contextlib import suppress
from functools import cache
from importlib import import_module

from runner.agent.state.storage import read

_RELAY_IMPORTS = ("encodings", "encodings.aliases", "encodings.utf_8", "os", "select", "_socket")

_listings: list[object] = []


def pin_the_relay() -> None:
    """Keep in use all that it takes to start another relay. Call before entering the host."""
    files = {getattr(sys.modules.get(name), "__file__", None) or "/" for name in _RELAY_IMPORTS}
    for folder in set(map(os.path.dirname, files)):
        with suppress(OSError):
            os.utime(folder)  # The overlay remembers the listing of a changed folder, while one is open.
            _listings.append(listing := os.scandir(folder))
            next(listing)
    # The program and its libraries are in use already, but not the links that lead to them.
    mapped = set(re.findall(r"/\S+", read("/proc/self/maps")))
    stems = tuple(os.path.basename(path).partition(".")[0] + "." for path in mapped)
    for folder in {"/lib", "/lib64", *map(os.path.dirname, mapped)}:
        with suppress(OSError):
            files.update(f"{folder}/{name}" for name in os.listdir(folder) if name.startswith(stems))
    for path in (*files, sys.executable, "/lib", "/lib64", "/etc/ld.so.cache", "/etc/passwd"):
        with suppress(OSError):
            os.open(path, os.O_PATH | os.O_NOFOLLOW)


@cache
def import_all_that_modules_use() -> None:
    """It takes a second, so it is for when the runtime is down."""
    sources = "\n".join(__spec__.loader.sources.values())  # type: ignore[union-attr]
    names = set(re.findall(r"(?m)^ *(?:import|from) (?!runner)([\w.]+)", sources))
    for name in {*names, "encodings.idna"}:
        if name.partition(".")[0] in sys.stdlib_module_names:
            with suppress(ImportError):
                import_module(name)


def image_is_gone() -> bool:
    with suppress(OSError):
        return not os.listdir(json.__path__[0])
    return True
