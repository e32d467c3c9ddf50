"""Reads the packages that a `dnf` or `zypper` task names, fetching those that are URLs."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from runner.agent.host.packages import rpm
from runner.agent.host.packages.system import temporary_folder


@contextmanager
def requests_for(
    names: Sequence[str], database: rpm.Database, validate_certs: bool = True
) -> Iterator[list[rpm.Request]]:
    """Downloaded files last as long as the block."""
    if not any(rpm.is_file(name) for name in names):
        yield [rpm.Request.parse(name) for name in names]
        return
    from runner.agent.host.packages.downloads import local_file

    with temporary_folder() as folder:
        yield [
            database.request_for_file(local_file(name, folder, ".rpm", validate_certs))
            if rpm.is_file(name)
            else rpm.Request.parse(name)
            for name in names
        ]
