"""A module's private folder. The fork server makes and removes it, so that a killed module leaves none."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from runner.agent.host.scratch_place import scratch_place
from runner.agent.host.user_database import find_user


@contextmanager
def scratch_folder(user: str | None) -> Iterator[str]:
    from tempfile import TemporaryDirectory

    with TemporaryDirectory(
        prefix="kplay-module-", dir=scratch_place(), ignore_cleanup_errors=True
    ) as folder:
        if user and os.geteuid() == 0 and (owner := find_user(user)):
            os.chown(folder, owner.uid, owner.gid)
        yield folder
