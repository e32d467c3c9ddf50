"""`exec --raw` and `shell`: one process on one node, which takes the place of this one."""

import asyncio
import os
import re
import signal
import sys
import termios
import tty
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import ExitStack, suppress

from runner.actions.support.context import ActionContext
from runner.agent.result import Result
from runner.cli.attached import standard_streams
from runner.cli.attached.console import Attached, attach
from runner.cli.attached.standard_streams import STDIN, ReaderLeft, Stdin
from runner.cli.terminal import print_error
from runner.kube.settings import ClusterSettings, JobSettings
from runner.model.errors import KplayError
from runner.model.events import ExitCode
from runner.project.options import ProjectOptions, RunOptions
from runner.report.text import TextReport

_TIMED_OUT, _READER_LEFT, _OWN_FAILURE = 124, 141, 255  # As `timeout`, a shell and `ssh` have them.
_ESCAPE = re.compile(rb"[\r\n]~\.")


class _Passthrough(Attached, ABC):
    def __init__(
        self, title: str, variables: ProjectOptions, options: RunOptions, for_several: str, node: str = ""
    ) -> None:
        super().__init__(title, self._work, variables, options, for_several, node)
        self._text = TextReport(sys.stderr, status_line=False)
        self._reader_left = False

    def exit_status(self, cluster_settings: ClusterSettings, job_settings: JobSettings) -> int:
        try:
            code = asyncio.run(self.run(cluster_settings, job_settings, confirmed=False))
        except KplayError as error:
            print_error(error)
            return _OWN_FAILURE
        if code == ExitCode.INTERRUPTED or self._reader_left:
            return _READER_LEFT if self._reader_left else code
        ((host, outcome),) = self.outcomes.items()
        for warning in outcome.warnings:
            print_error(KplayError(f"{host}: {warning}"), "warning")
        if outcome.message:
            print_error(KplayError(f"{host}: {outcome.message}", outcome.remedy))
            return _TIMED_OUT if "timedout" in outcome.values else _OWN_FAILURE
        status = outcome.values.get("rc")
        return status if isinstance(status, int) and status in range(256) else _OWN_FAILURE

    async def write(self, stream: str, data: bytes) -> None:
        try:
            await standard_streams.write(stream, data)
        except ReaderLeft:
            self._reader_left = True
            raise

    @abstractmethod
    async def _work(self, context: ActionContext) -> Result: ...


class RawCommand(_Passthrough):
    def __init__(
        self,
        title: str,
        argv: Sequence[str],
        timeout: int | None,
        variables: ProjectOptions,
        options: RunOptions,
    ) -> None:
        super().__init__(title, variables, options, "Name one with -l, or use --follow in place of --raw.")
        self._stdin = Stdin()
        self._args, self._timeout = {"argv": list(argv)}, timeout

    async def read(self) -> bytes:
        return await self._stdin.read()

    async def _work(self, context: ActionContext) -> Result:
        try:
            return await attach(context, "command", self._args, self, self._timeout)
        finally:
            self._stdin.close()


class Shell(_Passthrough):
    def __init__(self, node: str, variables: ProjectOptions) -> None:
        options = RunOptions(limit=node, holds=False, command="shell")
        super().__init__("shell", variables, options, "Name one of them.", node)
        self._stdin = Stdin(self._watch_for_escape)
        self._taken = ExitStack()  # What gives the terminal back.
        self._size: os.terminal_size | None = None  # As the node knows it, once the shell runs.
        self._last_keys = b"\r"

    async def read(self) -> bytes | os.terminal_size:
        if self._size is None:
            self._take_terminal()
        with suppress(OSError):  # The terminal was closed.
            while (size := os.get_terminal_size(STDIN)) == self._size:
                if (keys := await self._stdin.read()) or self._stdin.ended:
                    return keys
            self._size = size
            return size
        return b""

    async def _work(self, context: ActionContext) -> Result:
        environment = {"TERM": os.environ.get("TERM", "dumb")}
        args = {"size": list(os.get_terminal_size(STDIN)), "environment": environment}
        with self._taken:
            return await attach(context, "shell", args, self)

    def _take_terminal(self) -> None:
        """Not sooner, so that Ctrl-C works while the pod starts."""
        loop, usual = asyncio.get_running_loop(), termios.tcgetattr(STDIN)
        self._taken.enter_context(suppress(termios.error))  # It may have been closed by then.
        self._taken.callback(termios.tcsetattr, STDIN, termios.TCSANOW, usual)
        self._taken.callback(self._stdin.close)
        self._taken.callback(loop.remove_signal_handler, signal.SIGWINCH)
        tty.setraw(STDIN, termios.TCSANOW)
        loop.add_signal_handler(signal.SIGWINCH, self._stdin.wake)

    def _watch_for_escape(self, keys: bytes) -> None:
        """It works even when the node no longer answers."""
        if _ESCAPE.search(self._last_keys + keys):
            self._interrupt()
        self._last_keys = (self._last_keys + keys)[-2:]
