"""What decides which wheels the agent's Python can load. The agent reports it when it opens."""

import os
import sys
from contextlib import suppress
from typing import NamedTuple, Self


class PythonBuild(NamedTuple):
    version: str  # As in `3.13`.
    machine: str  # As in `x86_64`.
    glibc: str  # Its version. Empty for another C library.

    @classmethod
    def current(cls) -> Self:
        glibc = ""
        with suppress(OSError, ValueError):
            glibc = (os.confstr("CS_GNU_LIBC_VERSION") or "").removeprefix("glibc ")
        return cls(f"{sys.version_info.major}.{sys.version_info.minor}", os.uname().machine, glibc)
