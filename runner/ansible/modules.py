"""Ansible's modules, as one project sees them. The bridge is asked each question once."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

from runner.ansible.client import About, Bridge
from runner.ansible.errors import BridgeError, NeedsSsh
from runner.model.errors import KplayError

if TYPE_CHECKING:
    from concurrent.futures import Future

    from runner.ansible.module_code import ModuleCode

T = TypeVar("T")

LEGACY = "ansible.legacy"


@dataclass(frozen=True)
class AnsibleModule:
    name: str  # The full one, after any redirects. That of a project's own begins with `ansible.legacy`.
    path: Path | None  # None where there is only an action plugin.
    home: str | None  # The full name of `path`. It differs if the project has put an action plugin before it.
    action_plugin: str | None  # Its full name.
    action_path: Path | None
    brings_facts: bool
    runs_once: bool = False  # Its action plugin serves a whole batch, as `add_host` does.
    needs_device: bool = False  # Its action plugin talks to a network device.

    @property
    def collection(self) -> str | None:
        """None for a project's own."""
        collection = ".".join(self.name.split(".")[:2])
        return None if collection == LEGACY else collection

    def refusal(self, stays_on_host: bool) -> NeedsSsh | None:
        """`stays_on_host` says that the task runs on the very host that it is for, and knows it."""
        if self.needs_device:
            return NeedsSsh(self.name, "needs a connection such as network_cli or httpapi")
        if self.action_plugin == "ansible.posix.synchronize" and not stays_on_host:
            return NeedsSsh(self.name, "needs SSH", "Use `copy` or `unarchive` to send files, and `fetch`.")
        return None


@dataclass(frozen=True)
class Absent:
    name: str  # The last one that a redirect led to.
    has_collection: bool = False
    removed: str | None = None  # Ansible's message, for a module that is no more.


class AnsibleModules:
    """Each method raises NoAnsible. During a run, other hosts go on while one waits for an answer."""

    def __init__(self, bridge: Bridge, wait: "Callable[[Future[Any]], Any]") -> None:
        self.found: dict[str, AnsibleModule] = {}  # By full name.
        self._bridge, self._wait = bridge, wait
        self._answers: dict[Hashable, Future[Any]] = {}

    def copy(self, bridge: Bridge) -> Self:
        other = copy(self)
        other._bridge, other.found = bridge, dict(self.found)
        return other

    def find(self, written: str, collections: Sequence[str] = ()) -> AnsibleModule | Absent:
        try:
            answer = self._ask("modules.find", name=str(written), collections=tuple(map(str, collections)))
        except BridgeError as error:
            raise KplayError(f"Ansible cannot look for `{written}`: {error.message}", error.remedy) from None
        if "path" not in answer:
            return Absent(**answer)
        if plugin := answer["action_plugin"]:
            answer = answer | self._ask("actions.describe", plugin=plugin)
        paths = {key: answer[key] and Path(answer[key]) for key in ("path", "action_path")}
        return self.found.setdefault(answer["name"], AnsibleModule(**answer | paths))

    def version(self) -> str:
        return self.about().version

    def about(self) -> About:
        return self._once("about", self._bridge.about)

    def documents(self, module: AnsibleModule, words: Iterable[str], values: Mapping[str, Any]) -> bool:
        """Whether its documentation has all these parameters, and these values among its choices, if any."""
        if not module.path:
            return False
        choices = self._ask("modules.choices", path=str(module.path), collection=module.collection)
        return choices.keys() >= {*words, *values} and all(
            not choices[word] or str(member) in choices[word]
            for word, value in values.items()
            for member in (value if isinstance(value, list) else [value])
        )

    def group(self, name: str) -> Sequence[str]:
        """The full names of the modules in an action group."""
        members: list[str] = self._ask("modules.group", name=str(name))
        return members

    def code(self, module: AnsibleModule) -> "ModuleCode":
        from runner.agent.ansible.payload import Pack
        from runner.ansible.module_code import read_code

        name, path = module.name, module.path
        if path is None:
            raise KplayError(f"`{name}` is only an action plugin, and has no module to run on a node")

        def pack(source: str) -> Any:
            return self._bridge.call("packing.pack", {"name": module.home, "source": source})

        def core() -> bytes:
            return self._once("core", lambda: Pack(self._bridge.call("packing.core")).encode())

        try:
            return self._once((name, self._bridge.folders), lambda: read_code(name, path, pack, core))
        except (BridgeError, OSError, ValueError) as error:
            raise KplayError(f"the module `{name}` in {path} cannot be read: {error}") from None

    def _ask(self, function: str, **arguments: Hashable) -> Any:
        warnings: list[str] = []
        plain = {
            name: list(value) if isinstance(value, tuple) else value for name, value in arguments.items()
        }
        answer = self._once(
            (function, *arguments.values(), self._bridge.folders),
            lambda: self._bridge.call(function, plain, warn=warnings.append),
        )
        for warning in dict.fromkeys(warnings):
            self._bridge.warn(warning)
        return answer

    def _once(self, key: Hashable, work: Callable[[], T]) -> T:
        """In a thread, so that every host that asks meanwhile can wait for the same answer."""
        from runner.model.background import in_background

        if key not in self._answers:
            self._answers[key] = in_background(work)
        future = self._answers[key]
        answer: T = future.result() if future.done() else self._wait(future)
        return answer
