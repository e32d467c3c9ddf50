"""Commands, files, locks and background processes on the machine that hosts the lab."""

import fcntl
import os
import shlex
import signal
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.lab.settings import HOME


class LabError(Exception):
    """The lab, or a command in it, failed."""


def run(*argv, input=None, check=True, timeout=600, **options):
    """Run a program and return what it printed."""
    argv = [str(word) for word in argv]
    done = subprocess.run(
        argv, input=input or "", capture_output=True, text=True, errors="replace", timeout=timeout, **options
    )
    if check and done.returncode:
        output = done.stdout[-2000:] + done.stderr[-2000:]
        raise LabError(f"exit {done.returncode} from: {shlex.join(argv)}\n{output}")
    return done.stdout


def succeeds(*argv):
    try:
        run(*argv, timeout=30)
    except (LabError, FileNotFoundError, subprocess.TimeoutExpired):
        return False
    return True


def write(path, text, mode=0o644):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(mode)


def write_script(path, body, **variables):
    """Write a bash script that starts by setting `variables`."""
    settings = "".join(f"{name}={shlex.quote(str(value))}\n" for name, value in variables.items())
    write(path, f"#!/bin/bash\nset -eu\n{settings}{body}\n", mode=0o755)


def wait_for(what, condition, seconds=60, interval=0.2):
    """Poll `condition` until it returns something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise LabError(f"waited {seconds} s for {what}")
        time.sleep(interval)
    return result


@contextmanager
def locked(name, mode=fcntl.LOCK_EX):
    """Hold a lock against other threads and processes. It goes when its holder dies."""
    (HOME / "locks").mkdir(parents=True, exist_ok=True)
    with open(HOME / "locks" / name, "w") as file:
        fcntl.flock(file, mode)
        yield


def identify(pid):
    """A live process's id with its start time, which a later process with that id does not share."""
    try:
        state, *fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except (FileNotFoundError, ProcessLookupError):
        return None
    threads, started = int(fields[16]), fields[18]
    # It is shown as a zombie once its first thread has ended, while the others may still hold its ports.
    return None if state == "Z" and threads <= 1 else f"{pid}:{started}"


def is_alive(identity):
    return identify(identity.partition(":")[0]) == identity


class Daemon:
    """A process group that outlives its starter. Its script, log and identity lie side by side."""

    def __init__(self, script):
        self.script = script
        self.record = script.with_suffix(".pid")

    def start(self):
        launch = 'setsid "$0" </dev/null >>"$0.log" 2>&1 & echo $!'
        pid = run("bash", "-c", launch, self.script, cwd=self.script.parent)
        if not (identity := identify(int(pid))):
            raise LabError(f"{self.script.name} ended at once:\n{self.last_words}")
        self.record.write_text(identity)

    @property
    def running(self):
        return self.record.exists() and is_alive(self.record.read_text())

    @property
    def last_words(self):
        log = self.script.with_suffix(".log")
        return log.read_text(errors="replace")[-2000:] if log.exists() else ""

    def stop(self):
        if self.running:
            with suppress(ProcessLookupError):
                os.killpg(int(self.record.read_text().partition(":")[0]), signal.SIGKILL)
            wait_for(f"{self.script} to end", lambda: not self.running, interval=0.02)
