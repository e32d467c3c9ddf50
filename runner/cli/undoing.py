"""`kplay undo`: a dry run asks the selected nodes what they keep, and a second run undoes it."""

import sys
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from runner.actions import _undo
from runner.cli.ad_hoc import AdHoc, plain_task, play_of, with_plays
from runner.cli.terminal import SECRETS
from runner.kube.nodes.records import timestamp
from runner.model.errors import KplayError
from runner.model.events import Notice, Outcome, Status
from runner.project.options import ProjectOptions, RunOptions
from runner.project.project import Project, load_project
from runner.report.details import TROUBLE
from runner.report.escape import one_line
from runner.report.grouping import count_of, name_some
from runner.report.style import print_table

_ACTION = "undo"


class Undoing:
    def __init__(self, run_id: str | None, force: bool, variables: ProjectOptions) -> None:
        self._project = load_project(variables, SECRETS)
        self._project.registry.add_action(_ACTION, _undo)
        title = f"undo {run_id or ''}".strip()
        self._task = plain_task(self._project, title, _ACTION, {"run": run_id, "force": force})

    def survey(self, options: RunOptions) -> "Survey":
        dry = replace(options, check=True, diff=False)
        return Survey(self._project, [self._task], dry, "Ask what is kept")

    def project(self, outcomes: Mapping[str, Outcome], serial: tuple[str, ...]) -> Project:
        """Nodes that refused or did not answer come last, so that they hold up no other."""
        ready = [name for name, it in outcomes.items() if it.status in (Status.OK, Status.CHANGED)]
        doubtful = [name for name, it in outcomes.items() if it.status in TROUBLE]
        task, plays = self._task, []
        if ready:
            plays.append(replace(play_of("Undo", [task], ready, serial), max_fail_percentage=0))
        if doubtful:
            one_by_one = replace(task, keywords=replace(task.keywords, throttle=1))
            plays.append(play_of("Try the other nodes again", [one_by_one], doubtful))
        return with_plays(self._project, task, plays)


class Survey(AdHoc):
    """What each node keeps, once the dry run has asked them."""

    def kept_runs(self) -> list[dict[str, Any]]:
        """Newest first, each with its nodes."""
        runs: dict[str, dict[str, Any]] = {}
        for host, outcome in sorted(self.outcomes.items()):
            try:
                for run in outcome.values.get("runs", ()):
                    fields = {name: str(run[name]) for name in ("id", "playbook", "user")}
                    fields |= {name: timestamp(run[name]) for name in ("at", "until")}
                    runs.setdefault(fields["id"], {**fields, "nodes": []})["nodes"].append(host)
            except (TypeError, KeyError, ValueError, OverflowError, OSError):
                self.tell(Notice(f"the list of what {host} keeps cannot be read"))
        return sorted(runs.values(), key=lambda run: run["at"], reverse=True)

    def print_kept_runs(self) -> None:
        rows = [
            [
                *(one_line(run[it]) for it in ("id", "playbook", "user", "at", "until")),
                name_some(run["nodes"], every=False),
            ]
            for run in self.kept_runs()
        ]
        if rows:
            print_table(sys.stdout, ("RUN", "PLAYBOOK", "BY", "WHEN", "KEPT UNTIL", "NODES"), rows)
        else:
            print("No selected node keeps an undo. `kplay run --keep-undo 7d` leaves one.", file=sys.stderr)

    def warn_of_silent_nodes(self) -> None:
        for host, outcome in sorted(self.outcomes.items()):
            if outcome.status in TROUBLE:
                self.tell(Notice(f"{host} did not say what it keeps: {outcome.message}", outcome.remedy))

    def require_kept(self, run_id: str) -> None:
        if all(outcome.status is Status.SKIPPED for outcome in self.outcomes.values()):
            others = [f"{run['id']} ({run['playbook']})" for run in self.kept_runs()[:5]]
            raise KplayError(
                f"no undo of run {run_id} is kept on the {count_of(len(self.outcomes), 'selected node')}",
                "A node keeps one only for a run with --keep-undo that changed it, and only for that long."
                + (f" The newest that are kept: {', '.join(others)}." if others else ""),
            )
