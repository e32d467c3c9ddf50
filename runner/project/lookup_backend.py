"""What templates may ask of the rest of kplay."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from runner.config import AnsibleConfig
from runner.model.errors import TemplateError
from runner.model.queries import ObjectQuery
from runner.model.secrets import Secrets
from runner.playbook import vault
from runner.playbook.files import Files


def needs_cluster(*_: object) -> Any:
    raise TemplateError(
        "this lookup needs the cluster, which is not known yet when a playbook is read",
        "Use it in a task, or in a variable that only tasks read.",
    )


class LookupBackend:
    """While playbooks are read there is no inventory, cluster or report. A run has a backend of its own."""

    def __init__(
        self,
        files: Files,
        config: AnsibleConfig,
        match_hosts: Callable[[str], list[str]] = needs_cluster,
        read_objects: Callable[[ObjectQuery], list[dict[str, Any]]] = needs_cluster,
        warn: Callable[[str], None] = lambda message: None,
    ) -> None:
        self.config = config
        self._files = files
        self._match_hosts, self._read_objects, self._warn = match_hosts, read_objects, warn

    @property
    def secrets(self) -> Secrets:
        return self._files.secrets

    def read_bytes(self, path: Path) -> bytes:
        return self._files.read_bytes(path)

    def load_yaml(self, path: Path) -> Any:
        return self._files.load_yaml(path)

    def match_hosts(self, pattern: str) -> list[str]:
        return self._match_hosts(pattern)

    def read_objects(self, query: ObjectQuery) -> list[dict[str, Any]]:
        return self._read_objects(query)

    def encrypt(self, text: str, password: str, label: str) -> str:
        return vault.encrypt(text.encode(errors="surrogateescape"), password, label)

    def decrypt(self, text: str, password: str) -> str:
        plain = vault.decrypt(text, [password]).decode(errors="surrogateescape")
        self.secrets.add(plain)
        return plain

    def warn(self, message: str) -> None:
        self._warn(message)
