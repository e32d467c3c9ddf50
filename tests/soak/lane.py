"""A node of the soak's own, on which one trial after another is staged."""

import json
import os
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from tests.lab.system import LabError, wait_for
from tests.soak.trial import CONFIGS, CUT, DELETE, LINES, RESTART, UNIT_RESTARTED
from tests.soak.verdict import Config, Evidence, convictions, convictions_of_repeat, needs_repeating, status
from tests.support.command import Kplay

STALL_SECONDS = 80  # Longer than the play and the guard's two waits, of 10 s and 45 s.
REACH_SECONDS = 240  # A node that no fresh run reaches in this time is lost.
RUN_SECONDS = 600
STATE_FOLDER = "/var/lib/kplay"
LOADED = "/run/soak-loaded"  # Each unit notes here, as it starts, the mark in its configuration.

# Each prints something only if it has hit.
ON_THE_NODE = {
    CUT: "for relay in $(grep -ls '[d]oes.not.listen' /proc/[0-9]*/cmdline | cut -d/ -f3); "
    "do kill -9 $relay && echo hit; done",
    RESTART: "systemctl reset-failed containerd; systemctl restart containerd; echo hit",
    DELETE: "true",
}


class Lane:
    def __init__(self, lab):
        self._lab = lab
        self._add_node()

    def close(self):
        self._node.remove()

    def run(self, trial, folder):
        """Returns what to count, and what went wrong. The folder gets the plays, reports and logs."""
        kplay, began = Kplay(folder, self._lab.env), int(time.time())
        try:
            seen, problems = self._run(trial, kplay)
        except Exception as error:  # A hang, a traceback or a missing report convicts one trial, not all.
            seen, problems = [], [f"it could not be judged: {error!r}"]
        finally:
            kplay.end_all()
        if problems:
            journal = self._node.sh(f"journalctl -o short-precise --since @{began}", check=False)
            (folder / "journal.txt").write_text(journal)
            self.close()
            self._add_node()
        return seen, problems

    def _add_node(self):
        self._node = node = self._lab.add_node("debian")
        self._configs = {path: node.sh(f"cat {path}") for path in CONFIGS.values()}
        for unit, path in CONFIGS.items():
            folder = f"/etc/systemd/system/{unit}.service.d"
            note = f"[Service]\nExecStartPre=-/bin/sh -c 'grep -o soak-.*-mark {path} >> {LOADED}'\n"
            node.sh(f"mkdir -p {folder}; cat > {folder}/soak.conf; systemctl daemon-reload", input=note)

    def _run(self, trial, kplay):
        node, stamps = self._node, {path: self._stamp(path) for path in self._configs}
        if trial.full_state_folder:
            node.sh(f"mkdir -p {STATE_FOLDER} && mount -t tmpfs -o size=8k full {STATE_FOLDER}")
            node.sh(f"head -c 8192 /dev/zero > {STATE_FOLDER}/fill")
        with ThreadPoolExecutor(2) as background:
            striking = background.submit(self._strike, trial)
            second = background.submit(self._second_run, trial, kplay)
            try:
                process = self._start(kplay, "first", trial.playbook())
                stalled = trial.stalled_reader and self._stall(trial, process)
                report = _finish(kplay, "first", process)
            finally:
                node.sh(f"touch {trial.file}.over")
        # The fresh run also waits for the task of a lost pod, which holds the node until it ends.
        unreachable = self._why_unreachable(kplay)
        lines = node.sh(f"cat {trial.file}", check=False).split()
        evidence = Evidence(report, lines, self._config(trial, stamps), second.result(), unreachable)
        problems = list(convictions(trial, evidence))
        seen = [*striking.result(), *["faults: stalled reader"] * stalled, *_tally(trial, evidence)]
        repeated = None
        if not problems and needs_repeating(trial, evidence.config):
            # An owed handler belongs to the playbook's name, so this run takes over the name.
            for suffix in ("json", "txt"):
                (kplay.folder / f"first.{suffix}").rename(kplay.folder / f"broken-off.{suffix}")
            repeated = _finish(kplay, "first", self._start(kplay, "first", trial.playbook()))
            unreachable = self._why_unreachable(kplay)
            config = self._config(trial, stamps)
            problems += convictions_of_repeat(repeated, config, unreachable)
            seen.append(f"repeated runs: {trial.change.kind}: {config.fate}")
        for each in filter(None, [report, evidence.second_report, repeated]):
            if left := self._kubectl("get", "jobs", "-l", f"kplay.io/run={each['run']['id']}"):
                problems.append(f"it left {left}")
        self._tidy(trial)
        return seen, problems

    def _start(self, kplay, name, playbook, *options):
        path = kplay.write(f"{name}.yml", playbook)
        return kplay.start("run", path, "-l", self._node.name, "--report", f"{name}.json", *options)

    def _second_run(self, trial, kplay):
        if trial.second_run_after is None:
            return None
        time.sleep(trial.second_run_after)
        return _finish(kplay, "second", self._start(kplay, "second", trial.second_playbook()))

    def _stall(self, trial, process):
        """Fills the run's stdout once its tasks are under way, and leaves it unread."""

        def under_way():
            return process.poll() is not None or self._node.sh(f"grep -sx 1 {trial.file}", check=False)

        wait_for("the first line", under_way, seconds=RUN_SECONDS, interval=0.2)
        if process.poll() is not None:
            return False
        pipe = os.open(f"/proc/self/fd/{process.stdout.fileno()}", os.O_WRONLY | os.O_NONBLOCK)
        with suppress(BlockingIOError):
            while True:
                os.write(pipe, b" ")
        os.close(pipe)
        time.sleep(STALL_SECONDS)
        return True

    def _strike(self, trial):
        hits, over = [], f"[ -e {trial.file}.over ] && exit"
        moments = {
            0: f"find /var/log/pods -maxdepth 1 -name 'kplay_*' -newer {trial.file}.begun | grep -q .",
            UNIT_RESTARTED: f"grep -qsx {trial.mark} {LOADED}",
        }
        for fault in trial.faults:
            due = moments.get(fault.after_line, f"grep -qsx {fault.after_line} {trial.file}")
            wait = f"touch {trial.file}.begun; until {due}; do {over}; sleep 0.1; done; sleep {fault.delay}"
            strike = f"echo due; logger -t soak {fault.kind}; {ON_THE_NODE[fault.kind]}"
            said = self._node.sh(f"{wait}; {over}; {strike}", check=False, timeout=2 * RUN_SECONDS)
            if "hit" in said or (said and fault.kind == DELETE and self._delete_pods()):
                late = ", after the play's restart" * (fault.after_line == UNIT_RESTARTED)
                hits.append(f"faults: {fault.kind}{late}")
        return hits

    def _why_unreachable(self, kplay):
        play = json.dumps([{"hosts": "all", "gather_facts": False, "tasks": [{"ping": None}]}])
        deadline = time.monotonic() + REACH_SECONDS
        while True:
            process = self._start(kplay, "fresh", play, "--start-timeout", 60, "--hold-timeout", 120)
            host = _finish(kplay, "fresh", process)["hosts"][self._node.name]
            if not process.returncode:
                return None
            if time.monotonic() > deadline:
                return host["reason"] or f"exit code {process.returncode}"
            time.sleep(5)

    def _stamp(self, path):
        """It changes with any write, even one that is undone."""
        return self._node.sh(f"stat -c '%i %z' {path}")

    def _config(self, trial, stamps):
        if not trial.change:
            return Config()
        path = CONFIGS[trial.change.edit.unit]
        text = self._node.sh(f"cat {path}")
        return Config(
            written=self._stamp(path) != stamps[path],
            loaded=trial.mark in self._node.sh(f"cat {LOADED}", check=False),
            in_place=trial.mark in text,
            as_before=text == self._configs[path],
        )

    def _tidy(self, trial):
        if trial.full_state_folder:
            self._node.sh(f"umount -l {STATE_FOLDER}")
        if trial.change:
            path = CONFIGS[trial.change.edit.unit]
            self._node.sh(f"cat > {path}", input=self._configs[path])

    def _delete_pods(self):
        return self._kubectl("delete", "pods", "-l", f"kplay.io/node={self._node.name}", "--wait=false")

    def _kubectl(self, *args):
        """The names that it prints. Another user of the lab may be restarting the API server."""

        def answer():
            with suppress(LabError):
                return [self._lab.kubectl(*args, "-n", "kplay", "-o", "name")]

        return wait_for("the API server", answer, seconds=120, interval=1)[0].split()


def _finish(kplay, name, process):
    ran = kplay.finish(process, timeout=RUN_SECONDS)
    (kplay.folder / f"{name}.txt").write_text(repr(ran))
    report = json.loads((kplay.folder / f"{name}.json").read_text())
    assert report["run"]["exit_code"] == ran.code, ran
    return report


def _tally(trial, evidence):
    yield f"runs with exit code {evidence.report['run']['exit_code']}"
    yield from (f"lines reported as {status(evidence.report, str(line))}" for line in LINES)
    yield from ("lines written" for line in evidence.lines if line.isdigit())
    if trial.full_state_folder:
        yield "faults: full state folder"
    if evidence.second_report:
        yield f"second runs with exit code {evidence.second_report['run']['exit_code']}"
    if trial.change:
        yield f"changes: {trial.change.kind}: {evidence.config.fate}"
        yield f"changes with the restart as {trial.change.restart_as}"
