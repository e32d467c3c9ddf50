"""Where the API server keeps the objects of one kind."""

from typing import NamedTuple
from urllib.parse import quote


class Resource(NamedTuple):
    kind: str
    api_version: str
    plural: str
    namespaced: bool

    def path(self, namespace: str) -> str:
        """Of all namespaces, if `namespace` is empty."""
        root = "apis" if "/" in self.api_version else "api"
        within = f"/namespaces/{quote(namespace, safe='')}" if namespace and self.namespaced else ""
        return f"/{root}/{self.api_version}{within}/{self.plural}"
