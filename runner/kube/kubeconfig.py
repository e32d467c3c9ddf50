"""Finds the cluster and the user that kubectl would use."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from runner.kube.settings import ClusterSettings
from runner.model.errors import ClusterError, near_miss

SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
IN_CLUSTER_CONTEXT = "KPLAY_IN_CLUSTER_CONTEXT"  # A pod's name for its cluster, which an inventory may pin.
_FILE_FIELDS = ("certificate-authority", "client-certificate", "client-key", "tokenFile")

Entry = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Access:
    """One context, with its cluster and user entries under the kubeconfig's own keys."""

    context: str
    cluster: Entry
    user_name: str
    user: Entry = field(repr=False)
    files: tuple[Path, ...] = ()

    @property
    def server(self) -> str:
        server = str(self.cluster["server"]).rstrip("/")
        return server if "://" in server else f"https://{server}"


def find_access(settings: ClusterSettings) -> Access:
    candidates = _candidates(settings)
    files = tuple(path for path in candidates if settings.kubeconfig or path.exists())
    current, entries = _merge(files)
    if entries["context"] or settings.context or current:
        access = _select(settings.context or current, entries, files)
    elif "KUBERNETES_SERVICE_HOST" in os.environ and (SERVICE_ACCOUNT / "token").exists():
        access = _in_cluster()
    else:
        problem = "the kubeconfig has no context" if files else "there is no kubeconfig"
        raise ClusterError(
            f"{problem}: looked in {', '.join(map(str, candidates))}",
            "Name your cluster's kubeconfig with --kubeconfig or KUBECONFIG.",
        )
    if settings.as_user:
        access.user["as"] = settings.as_user
    if settings.as_groups:
        access.user["as-groups"] = settings.as_groups
    return access


def _candidates(settings: ClusterSettings) -> list[Path]:
    if settings.kubeconfig:
        return [settings.kubeconfig]
    listed = [Path(name) for name in os.environ.get("KUBECONFIG", "").split(os.pathsep) if name]
    return listed or [Path.home() / ".kube/config"]


def _merge(files: tuple[Path, ...]) -> tuple[str, dict[str, dict[str, Entry]]]:
    """The first file to name a current context, or an entry, wins."""
    current = ""
    entries: dict[str, dict[str, Entry]] = {"context": {}, "cluster": {}, "user": {}}
    for path in files:
        document = _read(path)
        try:
            current = current or str(document.get("current-context") or "")
            for kind, named in entries.items():
                for item in document.get(f"{kind}s") or ():
                    named.setdefault(str(item["name"]), _anchored(item.get(kind) or {}, path))
        except (AttributeError, KeyError, TypeError, ValueError):
            raise ClusterError(
                f"{path} is not a kubeconfig: it needs lists of named `clusters`, `users` and `contexts`",
                "Check it with `kubectl config view`.",
            ) from None
    return current, entries


def _read(path: Path) -> Any:
    try:
        return yaml.load(path.read_bytes(), getattr(yaml, "CSafeLoader", yaml.SafeLoader)) or {}
    except OSError as error:
        raise ClusterError(
            f"cannot read the kubeconfig {path}: {error.strerror}", "Check --kubeconfig and KUBECONFIG."
        ) from None
    except yaml.YAMLError as error:
        # No excerpt: the line may hold a credential.
        mark = getattr(error, "problem_mark", None)
        where = f" at line {mark.line + 1}" if mark else ""
        raise ClusterError(
            f"the kubeconfig {path} is not valid YAML{where}", "Mend it, or get a new one for the cluster."
        ) from None


def _anchored(entry: Entry, file: Path) -> Entry:
    """A relative path starts from the folder of the file that holds it."""
    folder = file.absolute().parent
    entry = entry | {key: str(folder / entry[key]) for key in _FILE_FIELDS if entry.get(key)}
    if os.sep in (command := (entry.get("exec") or {}).get("command", "")):
        entry["exec"] = entry["exec"] | {"command": str(folder / command)}
    return entry


def _select(name: str, entries: dict[str, dict[str, Entry]], files: tuple[Path, ...]) -> Access:
    contexts = entries["context"]
    if name not in contexts:
        problem = f"no context `{name}`{near_miss(name, contexts)}" if name else "no current context"
        choices = ", ".join(sorted(contexts))
        raise ClusterError(
            f"the kubeconfig has {problem}",
            f"Choose one with --context: {choices}." if choices else "Check --kubeconfig and KUBECONFIG.",
        )
    cluster_name, user_name = (str(contexts[name].get(key) or "") for key in ("cluster", "user"))
    remedy = "Add the file that defines it to KUBECONFIG, or choose another context with --context."
    cluster = entries["cluster"].get(cluster_name, {})
    if not cluster.get("server"):
        raise ClusterError(f"context `{name}` names cluster `{cluster_name}`, which has no server", remedy)
    if user_name and user_name not in entries["user"]:
        raise ClusterError(f"context `{name}` names user `{user_name}`, which is not defined", remedy)
    return Access(name, cluster, user_name, entries["user"].get(user_name, {}), files)


def _in_cluster() -> Access:
    host, port = os.environ["KUBERNETES_SERVICE_HOST"], os.environ.get("KUBERNETES_SERVICE_PORT", "443")
    cluster = {
        "server": f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}",
        "certificate-authority": str(SERVICE_ACCOUNT / "ca.crt"),
    }
    context = os.environ.get(IN_CLUSTER_CONTEXT, "in-cluster")
    return Access(context, cluster, "service account", {"tokenFile": str(SERVICE_ACCOUNT / "token")})
