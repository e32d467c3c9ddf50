"""Appends numbered lines while streams are cut, the runtime restarts and pods are deleted."""

import argparse
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue

from runner.kube import names
from tests.cluster.cli import Kplay
from tests.lab.choice import choose_lab
from tests.lab.lease import leased
from tests.lab.system import LabError, wait_for
from tests.soak.trial import CUT, DELETE, RESTART, Trial, statuses, untruths

# Each prints something only if it has hit.
ON_THE_NODE = {
    CUT: "for relay in $(grep -ls '[d]oes.not.listen' /proc/[0-9]*/cmdline | cut -d/ -f3); "
    "do kill -9 $relay && echo hit; done",
    RESTART: "systemctl reset-failed containerd; systemctl restart containerd && echo hit",
    DELETE: "true",
}


class Soak:
    def __init__(self, lab, nodes, folder):
        self._lab, self._folder = lab, folder
        self._idle = SimpleQueue()
        for node in nodes:
            self._idle.put(node)

    def run(self, trial):
        """Returns what to count, and what went wrong."""
        node, kplay = self._idle.get(), Kplay(self._folder, self._lab.env)
        try:
            return self._run(trial, node, kplay)
        finally:
            kplay.end_all()
            self._idle.put(node)

    def _run(self, trial, node, kplay):
        playbook = kplay.write(f"{trial.number}.yml", trial.playbook())
        process = kplay.start("run", playbook, "-l", node.name, "-o", "json")
        with ThreadPoolExecutor(1) as background:
            striking = background.submit(self._strike, trial, node)
            try:
                ran = kplay.finish(process, timeout=400)
            finally:
                node.sh(f"touch {trial.file}.over")
            hits = striking.result()
        if not ran.out:
            return hits, [repr(ran)]
        report = ran.json
        # The task of a lost pod goes on, and holds the node until it ends.
        written = node.sh(f"flock -w 60 /run/kplay/hold cat {trial.file}", check=False).split()
        problems = list(untruths(report, [int(line) for line in written]))
        if ran.code and trial.must_succeed:
            problems.append(f"it lost no pod, yet failed: {report['hosts'][node.name]['reason']}")
        selector = f"{names.RUN}={report['run']['id']}"
        if left := self._kubectl("get", "jobs", "-l", selector):
            problems.append(f"it left {left}")
        lines = [f"lines reported as {status}" for status in statuses(report).values()]
        return [f"runs with exit code {ran.code}", *lines, *hits, *["lines written"] * len(written)], problems

    def _strike(self, trial, node):
        hits = []
        for fault in trial.faults:
            due = (
                f"grep -qsx {fault.after_line} {trial.file}"
                if fault.after_line
                else f"find /var/log/pods -maxdepth 1 -name 'kplay_*' -newer {trial.file}.begun | grep -q ."
            )
            over = f"[ -e {trial.file}.over ] && exit"
            wait = f"touch {trial.file}.begun; until {due}; do {over}; sleep 0.1; done; sleep {fault.delay}"
            said = node.sh(f"{wait}; {over}; echo due; {ON_THE_NODE[fault.kind]}", check=False, timeout=500)
            if "hit" in said or (said and fault.kind == DELETE and self._delete_pod(node)):
                hits.append(f"faults: {fault.kind}")
        return hits

    def _delete_pod(self, node):
        selector = f"{names.NODE}={node.name}"
        return self._kubectl("delete", "pods", "-l", selector, "--wait=false")

    def _kubectl(self, *args):
        """The names that it prints. Another user of the lab may be restarting the API server."""

        def answer():
            with suppress(LabError):
                return [self._lab.kubectl(*args, "-n", "kplay", "-o", "name")]

        return wait_for("the API server", answer, seconds=120, interval=1)[0].split()


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.soak", description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--first", type=int, default=1, help="the number of the first run, to repeat some")
    parser.add_argument("--nodes", type=int, default=6, help="how many runs go on side by side")
    options = parser.parse_args()
    trials = [Trial.drawn(options.seed, options.first + index) for index in range(options.runs)]
    counts, bad, started = Counter(), 0, time.monotonic()
    with leased(choose_lab()) as lab, tempfile.TemporaryDirectory() as folder:
        nodes = lab.add_nodes(*["debian"] * options.nodes)
        try:
            with ThreadPoolExecutor(len(nodes)) as lanes:
                outcomes = lanes.map(Soak(lab, nodes, Path(folder)).run, trials)
                for trial, (seen, problems) in zip(trials, outcomes, strict=True):
                    counts.update(seen)
                    bad += bool(problems)
                    if problems:
                        print(trial, *problems, sep="\n  ", flush=True)
                    if trial.number % 20 == 0 or trial is trials[-1]:
                        print(f"Up to run {trial.number}, in {time.monotonic() - started:.0f} s:")
                        print(*(f"{counts[what]:6} {what}" for what in sorted(counts)), sep="\n", flush=True)
        finally:
            for node in nodes:
                node.remove()
    print(f"seed {options.seed}: {bad} of {len(trials)} runs broke a guarantee")
    return bool(bad)


if __name__ == "__main__":
    sys.exit(main())
