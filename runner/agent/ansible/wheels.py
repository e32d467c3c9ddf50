"""Unpacks wheels in the pod's file system, since a native extension loads with the image as its root."""

import os
import re
import sys
from io import BytesIO

from runner.agent.nsenter import image
from runner.agent.result import Failure

# A wheel may keep its packages in a folder that an installer would merge with the top.
_DATA_FOLDER = re.compile(r"^[^/]+\.data/(?:purelib|platlib)/")


def unpack(bundle: bytes) -> str:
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


def put_on_path(folder: str) -> None:
    """For a process that runs one module. It leaves what it compiles there for the next."""
    sys.path.insert(0, folder)
    sys.pycache_prefix, sys.dont_write_bytecode = f"{folder}/__pycache__", False
