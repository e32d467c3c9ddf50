"""What a template may ask the cluster for."""

from dataclasses import dataclass

# Each kind's API version and resource.
READABLE_KINDS = {
    "ConfigMap": ("v1", "configmaps"),
    "Deployment": ("apps/v1", "deployments"),
    "Secret": ("v1", "secrets"),
}


@dataclass(frozen=True, slots=True)
class ObjectQuery:
    """The object with this name, or else those that the selector matches."""

    kind: str
    namespace: str
    name: str = ""
    label_selector: str = ""
