"""Calls that run in the background, and outlive the agent. Each has a file that ends up with its result."""

import fcntl
import os
import re
from collections.abc import Callable

from runner.agent.process import forks
from runner.agent.protocol.frames import from_json
from runner.agent.result import Failure, Result
from runner.agent.state import storage

folder = os.path.expanduser("~/.cache/kplay/jobs")  # The worker moves it on a node.


def path_of(job: str) -> str | None:
    path = f"{folder}/{job}"
    return path if re.fullmatch(r"j\d+\.\d+", job) and os.path.exists(path) else None


def start(work: Callable[[], bytes]) -> Result:
    """`work` gives a packed result."""
    job = f"j{int.from_bytes(os.urandom(5))}.{os.getpid()}"
    path = f"{folder}/{job}"

    def see_to_the_end() -> None:
        forks.keep_private(lock)
        storage.write_record(path, {"result": from_json(work())})

    try:
        storage.write_record(path, {})
        lock = os.open(path, os.O_RDONLY)
        fcntl.flock(lock, fcntl.LOCK_EX)  # Held for as long as the job lives.
        os.waitpid(forks.fork(lambda: forks.fork(see_to_the_end)), 0)
        os.close(lock)
    except OSError as error:
        return Result(failed=True, msg=f"the job cannot be started: {error}")
    return Result(True, ansible_job_id=job, results_file=path, started=True, finished=False)


def result_of(path: str) -> Result | None:
    """None while the job runs."""
    with open(path, "rb") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return None
    with open(path, "rb") as file:
        fields = from_json(file.read())
    if "result" not in fields:
        return Failure("the job was killed, so its outcome is unknown").result
    return Result.from_wire(fields["result"])
