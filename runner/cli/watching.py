"""A watch as the user meets it: the output of each run, and a dated line for what happens between."""

import sys
import time
from collections.abc import Sequence

from runner.cli.console import Console
from runner.cluster_access import ClusterAccess
from runner.fleet.watch import Watch
from runner.fleet.watch_options import WatchOptions
from runner.kube.nodes.records import timestamp
from runner.kube.settings import ClusterSettings, JobSettings
from runner.launch import Launch
from runner.model.errors import KplayError
from runner.model.events import Event, Notice, RunFinished, RunStarted
from runner.model.hosts import LOCAL_NAMES
from runner.report.grouping import name_some
from runner.report.json_report import JsonReport
from runner.report.screen import Screen
from runner.report.style import line
from runner.template.scheduler import scheduling_templates


class WatchConsole(Console):
    """Each run gets a JSON document of its own, and replaces the report files."""

    async def watch(
        self, cluster: ClusterSettings, jobs: JobSettings, options: WatchOptions, *, confirmed: bool
    ) -> int:
        project = self._project
        if all(play.hosts in LOCAL_NAMES for play in project.plays):
            raise KplayError("every play is for localhost, so there is no node to watch", "Use `kplay run`.")
        async with ClusterAccess(cluster, project.sources) as cluster_access:
            launch = Launch(
                project, self._options, cluster_access, jobs, self.tell, interruption=self.interruption
            )
            try:
                with self.taking_signals():
                    watching = Watch(launch, options, self._say).run(None if confirmed else self._confirm)
                    return await scheduling_templates(watching, self.interruption.stop)
            finally:
                if self._text:
                    self._text.close()

    def tell(self, event: Event) -> None:
        if isinstance(event, RunStarted) and self._json:
            self._json = JsonReport()
        if isinstance(event, Notice) and not self._text:
            self._say((), f"warning: {event.message}")
        super().tell(event)
        if isinstance(event, RunFinished):
            self._write_records()
            sys.stdout.flush()

    def _say(self, nodes: Sequence[str], message: str) -> None:
        subject = f"[{name_some(nodes, every=bool(self._options.verbosity))}] " if nodes else ""
        said = line(f"{timestamp(time.time())} {subject}{message}", "heading")
        Screen(sys.stdout if self._text else sys.stderr).print([said])
