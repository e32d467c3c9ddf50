"""Who stops the lab: the last test session to leave it, unless `up` was typed by hand."""

import fcntl
from contextlib import contextmanager, suppress

from tests.lab.settings import HOME
from tests.lab.system import locked

TEMPORARY = HOME / "temporary"


def keep_running():
    TEMPORARY.unlink(missing_ok=True)


@contextmanager
def leased(lab):
    try:
        with locked("sessions", fcntl.LOCK_SH):
            if not lab.running:
                TEMPORARY.touch()
            lab.up()
            yield lab
    finally:
        with suppress(BlockingIOError), locked("sessions", fcntl.LOCK_EX | fcntl.LOCK_NB):
            if TEMPORARY.exists() and lab.running:  # one that failed to start has stopped, and keeps its logs
                lab.down()
