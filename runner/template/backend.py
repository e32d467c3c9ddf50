"""What templates need from the layers above."""

from pathlib import Path
from typing import Any, Protocol

from runner.config import AnsibleConfig
from runner.model.queries import ObjectQuery
from runner.model.secrets import Secrets


class TemplateBackend(Protocol):
    @property
    def secrets(self) -> Secrets: ...

    @property
    def config(self) -> AnsibleConfig: ...

    def read_bytes(self, path: Path) -> bytes:
        """A file's content, opened if it is a vault."""

    def load_yaml(self, path: Path) -> Any: ...

    def match_hosts(self, pattern: str) -> list[str]: ...

    def read_objects(self, query: ObjectQuery) -> list[dict[str, Any]]:
        """Asks the cluster. It blocks, and is never called on the loop."""

    def encrypt(self, text: str, password: str, label: str) -> str: ...

    def decrypt(self, text: str, password: str) -> str: ...

    def warn(self, message: str) -> None: ...
