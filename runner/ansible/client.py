"""Asks the user's Ansible to do something. No process starts, and little is imported, until then."""

import os
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from runner.ansible.errors import BridgeError, NoAnsible
from runner.model.errors import KplayError
from runner.model.source import Authored

if TYPE_CHECKING:
    from concurrent.futures import Future

    from runner.ansible.processes import Workers

Callbacks = Mapping[str, Callable[..., Any]]


@dataclass(frozen=True)
class About:
    version: str  # Of ansible-core.
    python: str
    package: str  # The folder of the `ansible` package.
    path: Sequence[str]  # Where its Python finds libraries.


class Bridge:
    """`wait` gives a future's result. Whatever it raises, as for a time limit, kills the request."""

    def __init__(self, wait: "Callable[[Future[Any]], Any]" = lambda future: future.result()) -> None:
        self.warn: Callable[[str], None] = lambda message: None
        # Those that every request may use. There is no cluster until a run begins.
        self.callbacks: dict[str, Callable[..., Any]] = {"cluster_environment": dict}
        self.mask: Callable[[list[str]], None] = lambda secrets: None
        self._wait = wait
        self._shared = _Shared()
        self._playbook_folders: tuple[str, ...] = ()
        self._plugin_homes: tuple[str, ...] = ()

    def copy(self) -> Self:
        """It shares the processes, but not the folders that are added from now on."""
        return copy(self)

    def add_playbook_folder(self, folder: Path) -> None:
        self.add_role_folder(folder)
        if str(folder) not in self._playbook_folders and os.path.isdir(folder / "collections"):
            self._playbook_folders += (str(folder),)

    def add_role_folder(self, folder: Path) -> None:
        """As in Ansible, the `library`, `module_utils` and `*_plugins` in it serve the whole run."""
        if str(folder) not in self._plugin_homes and _brings_plugins(folder):
            self._plugin_homes += (str(folder),)

    @property
    def folders(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """What a name means can change only when these do."""
        return self._playbook_folders, self._plugin_homes

    def about(self) -> About:
        """Starts the bridge. Raises NoAnsible."""
        from runner.model.background import in_background

        return About(**self._wait(in_background(self._shared.workers.server)).about)

    def absence(self) -> NoAnsible | None:
        """Why there is no Ansible to use, or None. Starts the bridge."""
        try:
            self.about()
        except NoAnsible as error:
            return error
        return None

    def call(
        self,
        function: str,
        arguments: Mapping[str, Any] | None = None,
        *,
        callbacks: Callbacks | None = None,
        warn: Callable[[str], None] | None = None,
        authored: bool = False,
        reuse: bool = True,
    ) -> Any:
        """The result of `function`, a `file.name` in the package `bridge`. Raises NoAnsible or BridgeError.

        Callbacks run in the caller's thread, and may call the bridge again. The result's text is data,
        unless `authored` asks that what Ansible trusts as a template stays one. Without `reuse`, the
        worker ends with the request, and so does whatever a plugin has changed in it.
        """
        from runner.ansible.bridge import wire
        from runner.ansible.request import Request

        request = Request(self._shared.workers, self.folders)
        answers = _Answers({**self.callbacks, **(callbacks or {})})
        line = wire.line({"call": function, "folders": self.folders, "arguments": _encode(arguments or {})})
        finished = False
        try:
            while not finished:
                message = self._wait(request.send(line))
                self.mask(message["secrets"])
                for warning in message["warnings"]:
                    (warn or self.warn_once)(warning)
                if "ask" in message:
                    line = wire.line(answers.to(message["ask"], wire.decode(message["arguments"], Authored)))
                else:
                    finished = True
        finally:
            request.end(reusable=finished and reuse)
        if "error" in message:
            raise answers.cause_of(message)
        return wire.decode(message["result"], Authored if authored else str)

    def warn_once(self, message: str) -> None:
        if message not in self._shared.warned:
            self._shared.warned.add(message)
            self.warn(message)


class _Shared:
    def __init__(self) -> None:
        self.warned: set[str] = set()

    @cached_property
    def workers(self) -> "Workers":
        from runner.ansible.processes import Workers

        return Workers()


class _Answers:
    """Runs one request's callbacks. A plugin may catch their errors; if it does not, they stay kplay's."""

    def __init__(self, callbacks: Callbacks) -> None:
        self._callbacks = callbacks
        self._errors: list[KplayError] = []

    def to(self, name: str, arguments: list[Any]) -> dict[str, Any]:
        try:
            return {"result": _encode(self._callbacks[name](*arguments))}
        except KplayError as error:
            self._errors.append(error)
            return {"error": error.message, "kind": type(error).__name__, "number": len(self._errors) - 1}

    def cause_of(self, failure: Mapping[str, Any]) -> KplayError:
        if failure["number"] is not None:
            return self._errors[int(failure["number"])]
        return BridgeError(failure["error"], failure["remedy"], tuple(failure["kinds"]))


def _encode(value: Any) -> Any:
    from runner.ansible.bridge import wire

    try:
        return wire.encode(value, lambda text: isinstance(text, Authored))
    except wire.Unsendable as error:
        raise KplayError(f"{error} cannot be handed to Ansible", "Turn it into text or a list.") from None


def _brings_plugins(folder: Path) -> bool:
    names = os.listdir(folder) if os.path.isdir(folder) and os.access(folder, os.R_OK) else []
    return any(
        name in ("library", "module_utils", "doc_fragments") or name.endswith("_plugins") for name in names
    )
