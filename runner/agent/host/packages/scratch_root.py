"""A throw-away root folder for dnf and zypper, which write even in a dry run."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from runner.agent.host.packages import rpm
from runner.agent.host.packages.system import temporary_folder


@contextmanager
def scratch_root(database: rpm.Database, copied: Sequence[str]) -> Iterator[str]:
    """It has copies of the `copied` folders, and links to the configuration and the installed packages."""
    import shutil

    linked = ["/etc", "/usr", "/var/lib/rpm"] if database.exists() else ["/etc"]
    skipped = shutil.ignore_patterns("packages", "*.pid", "pubring")
    with temporary_folder() as root:
        os.makedirs(f"{root}/var/lib")
        for path in linked:
            if os.path.isdir(database.path(path)):
                os.symlink(database.path(path), root + path)
        for path in copied:
            if os.access(database.path(path), os.R_OK):
                shutil.copytree(database.path(path), root + path, symlinks=True, ignore=skipped)
        yield root
