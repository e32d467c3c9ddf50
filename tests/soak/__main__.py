"""Appends numbered lines and reconfigures the kubelet or the runtime, while faults strike the run."""

import argparse
import shutil
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, closing
from pathlib import Path
from queue import SimpleQueue

from tests.lab.choice import choose_lab
from tests.lab.lease import leased
from tests.soak.lane import Lane
from tests.soak.trial import Trial


def run_in_a_free_lane(trial, idle):
    """Keeps the folder of a trial that is convicted."""
    lane, folder = idle.get(), Path(tempfile.mkdtemp(prefix=f"kplay-soak-{trial.number}-"))
    try:
        seen, problems = lane.run(trial, folder)
    finally:
        idle.put(lane)
    if problems:
        print(
            "\n  ".join([str(trial), *problems, f"The reports and the journal are in {folder}"]), flush=True
        )
    else:
        shutil.rmtree(folder)
    return seen, problems


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.soak", description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--runs", type=int, default=300)
    parser.add_argument("--first", type=int, default=1, help="the number of the first run, to repeat some")
    parser.add_argument("--nodes", type=int, default=6, help="how many runs go on side by side")
    options = parser.parse_args()
    trials = [Trial.drawn(options.seed, options.first + index) for index in range(options.runs)]
    counts, bad, started, idle = Counter(), 0, time.monotonic(), SimpleQueue()
    with leased(choose_lab()) as lab, ExitStack() as stack:
        for _ in range(options.nodes):
            idle.put(stack.enter_context(closing(Lane(lab))))
        pool = ThreadPoolExecutor(options.nodes)
        stack.callback(pool.shutdown, cancel_futures=True)
        running = [pool.submit(run_in_a_free_lane, trial, idle) for trial in trials]
        for done, outcome in enumerate(as_completed(running), 1):
            seen, problems = outcome.result()
            counts.update(seen)
            bad += bool(problems)
            if done % 20 == 0 or done == len(trials):
                print(f"After {done} runs, in {time.monotonic() - started:.0f} s:")
                print(*(f"{counts[what]:6} {what}" for what in sorted(counts)), sep="\n", flush=True)
    print(f"seed {options.seed}: {bad} of {len(trials)} runs broke a guarantee")
    return bool(bad)


if __name__ == "__main__":
    sys.exit(main())
