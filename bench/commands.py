"""Runs whole commands, and takes their time and memory."""

import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from dataclasses import dataclass
from pathlib import Path

LIMIT_SECONDS = 1800
SLOW_SECONDS, SLOW_RUNS = 20, 3  # A command that takes so long gets no more runs than this.


class BenchError(Exception):
    """A command did not do its work, so its time means nothing."""


@dataclass(frozen=True)
class Sample:
    seconds: float
    cpu: float
    megabytes: float  # Peak resident memory.
    output: str


def timed(argv, environment=None, folder=None):
    argv = [str(word) for word in argv]
    with tempfile.TemporaryFile("w+") as output:
        started = time.perf_counter()
        process = subprocess.Popen(
            argv,
            env=os.environ | (environment or {}),
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )
        limit = threading.Timer(LIMIT_SECONDS, process.kill)
        limit.start()
        try:
            _, status, usage = os.wait4(process.pid, 0)
        except BaseException:
            process.kill()
            raise
        finally:
            seconds = time.perf_counter() - started
            limit.cancel()
            process.wait()
        output.seek(0)
        text = output.read()
    if code := os.waitstatus_to_exitcode(status):
        raise BenchError(f"exit {code} from: {shlex.join(argv)}\n{text[-3000:]}")
    return Sample(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6, text)


def summary(samples):
    """Medians, and each run's time."""
    medians = {
        name: round(statistics.median(getattr(sample, name) for sample in samples), 3)
        for name in ("seconds", "cpu", "megabytes")
    }
    return medians | {"runs": [round(sample.seconds, 3) for sample in samples]}


def in_turns(commands, runs):
    """Sum up each named command. They take turns, so that a slow minute of the machine falls on all."""
    samples = {name: [] for name in commands}
    for turn in range(runs):
        for name, command in commands.items():
            if turn < SLOW_RUNS or samples[name][0].seconds < SLOW_SECONDS:
                samples[name].append(command())
                say(f"  {name}: {samples[name][-1].seconds:.2f} s")
    return {name: summary(taken) for name, taken in samples.items()}


def say(text):
    print(text, file=sys.stderr, flush=True)


def program(name):
    return Path(sys.executable).with_name(name)
