"""Finds the cluster and the user that kubectl would use."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from runner.kube.settings import ClusterSettings
from runner.model.errors import ClusterError, near_miss

SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
IN_CLUSTER_CONTEXT = "KPLAY_IN_CLUSTER_CONTEXT"  # A pod's name for its cluster, which an inventory may pin.
_FILE_FIELDS = ("certificate-authority", "client-certificate", "client-key", "tokenFile")

_USER_INFO = re.compile(r"(?<=://)([^/]*|[^/:]*:(?!\d+/).*)@")  # Even a password with a bare slash.
_LONGEST_NAME = 255

Entry = dict[str, Any]


@dataclass(frozen=True, slots=True)
class KubeContext:
    """One context, with its cluster and user entries under the kubeconfig's own keys."""

    name: str
    cluster: Entry = field(repr=False)
    user_name: str
    user: Entry = field(repr=False)
    user_file: Path | None = None  # The kubeconfig that defines the user.

    @property
    def server(self) -> str:
        return without_password(self._address)

    @property
    def user_info(self) -> str | None:
        """The `user:password` in the server's URL."""
        found = _USER_INFO.search(self._address)
        return found[1] if found else None

    @property
    def _address(self) -> str:
        server = str(self.cluster["server"]).rstrip("/")
        return server if "://" in server else f"https://{server}"


def without_password(url: str) -> str:
    return _USER_INFO.sub("", url, count=1)


def find_context(settings: ClusterSettings) -> KubeContext:
    files = _files(settings)
    current, entries, user_files = _merge(files)
    if entries["context"] or settings.context or current:
        kube_context = _select(settings.context or current, entries, user_files)
    elif "KUBERNETES_SERVICE_HOST" in os.environ and (SERVICE_ACCOUNT / "token").exists():
        kube_context = _in_cluster()
    else:
        problem = "the kubeconfig has no context" if files else "there is no kubeconfig"
        raise ClusterError(
            f"{problem}: looked in {', '.join(map(str, _candidates(settings)))}",
            "Name your cluster's kubeconfig with --kubeconfig or KUBECONFIG.",
        )
    if settings.as_user:
        kube_context.user["as"] = settings.as_user
    if settings.as_groups:
        kube_context.user["as-groups"] = settings.as_groups
    return kube_context


def context_names(settings: ClusterSettings) -> list[str]:
    _, entries, _ = _merge(_files(settings))
    return sorted(entries["context"])


def is_run_kubeconfig(path: Path, settings: ClusterSettings) -> bool:
    return os.path.realpath(path) in map(os.path.realpath, _candidates(settings))


def _files(settings: ClusterSettings) -> tuple[Path, ...]:
    return tuple(path for path in _candidates(settings) if settings.kubeconfig or not _is_absent(path))


def _is_absent(path: Path) -> bool:
    """A file that is out of reach is an error to report, since the next may name another cluster."""
    try:
        path.stat()
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False


def _candidates(settings: ClusterSettings) -> list[Path]:
    given = str(settings.kubeconfig or os.environ.get("KUBECONFIG", ""))
    if "\n" in given or '"clusters"' in given or max(map(len, re.split("[/:]", given))) > _LONGEST_NAME:
        raise ClusterError(
            f"{'--kubeconfig' if settings.kubeconfig else 'KUBECONFIG'} holds text that is not a path",
            "If it is the kubeconfig itself, save it in a file, and give that file's path.",
        )
    if settings.kubeconfig:
        return [settings.kubeconfig]
    listed = [Path(name) for name in os.environ.get("KUBECONFIG", "").split(os.pathsep) if name]
    return listed or [Path.home() / ".kube/config"]


def _merge(files: tuple[Path, ...]) -> tuple[str, dict[str, dict[str, Entry]], dict[str, Path]]:
    """The first file to name a current context, or an entry, wins."""
    current = ""
    entries: dict[str, dict[str, Entry]] = {"context": {}, "cluster": {}, "user": {}}
    user_files: dict[str, Path] = {}
    for path in files:
        document = read_kubeconfig(path)
        try:
            current = current or str(document.get("current-context") or "")
            for kind, named in entries.items():
                for item in document.get(f"{kind}s") or ():
                    named.setdefault(str(item["name"]), _anchored(item.get(kind) or {}, path))
            user_files = dict.fromkeys(entries["user"], path.absolute()) | user_files
        except (AttributeError, KeyError, TypeError, ValueError):
            raise ClusterError(
                f"{path} is not a kubeconfig: it needs lists of named `clusters`, `users` and `contexts`",
                "Check it with `kubectl config view`.",
            ) from None
    return current, entries, user_files


def read_kubeconfig(path: Path) -> Any:
    try:
        return yaml.load(path.read_bytes(), getattr(yaml, "CSafeLoader", yaml.SafeLoader)) or {}
    except OSError as error:
        raise ClusterError(
            f"cannot read the kubeconfig {path}: {error.strerror}", "Check --kubeconfig and KUBECONFIG."
        ) from None
    except (yaml.YAMLError, AttributeError, LookupError, ValueError) as error:  # The last three for bad tags.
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


def _select(name: str, entries: dict[str, dict[str, Entry]], user_files: dict[str, Path]) -> KubeContext:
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
    user = entries["user"].get(user_name, {})
    if malformed := _malformed_field(user):
        raise ClusterError(
            f"the `{malformed}` of the kubeconfig's user `{user_name}` has the wrong form",
            "Check it with `kubectl config view`.",
        )
    return KubeContext(name, cluster, user_name, user, user_files.get(user_name))


def _malformed_field(user: Entry) -> str | None:
    provider, plugin = user.get("auth-provider") or {}, user.get("exec") or {}
    if not isinstance(provider, dict) or not isinstance(provider.get("config") or {}, dict):
        return "auth-provider"
    if not isinstance(user.get("as-groups") or [], list):
        return "as-groups"
    extra = user.get("as-user-extra") or {}
    if not isinstance(extra, dict) or not all(isinstance(values, list) for values in extra.values()):
        return "as-user-extra"
    args, variables = plugin.get("args") or [], plugin.get("env") or []
    named = isinstance(variables, list) and all(
        isinstance(each, dict) and isinstance(each.get("name"), str) for each in variables
    )
    return None if named and isinstance(args, list) else "exec"


def _in_cluster() -> KubeContext:
    host, port = os.environ["KUBERNETES_SERVICE_HOST"], os.environ.get("KUBERNETES_SERVICE_PORT", "443")
    cluster = {
        "server": f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}",
        "certificate-authority": str(SERVICE_ACCOUNT / "ca.crt"),
    }
    context = os.environ.get(IN_CLUSTER_CONTEXT, "in-cluster")
    return KubeContext(context, cluster, "service account", {"tokenFile": str(SERVICE_ACCOUNT / "token")})
