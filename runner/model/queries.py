"""What a template may ask the cluster for."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal


@dataclass(frozen=True, slots=True)
class ClusterChoice:
    """What a lookup chooses itself, in place of the run's."""

    kubeconfig: Path | None = None
    context: str | None = None
    as_user: str | None = None
    as_groups: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class ObjectQuery:
    """The object with this name, or else those that the selectors match."""

    kind: str
    namespace: str = ""  # If empty: `default` for one object, and all namespaces for a list.
    name: str = ""
    label_selector: str = ""
    field_selector: str = ""
    api_version: str = ""  # If empty, the one that the cluster prefers.
    cluster_info: Literal["version", "api_groups"] | None = None  # Asked for in place of objects.
    choice: ClusterChoice = field(default_factory=ClusterChoice)
