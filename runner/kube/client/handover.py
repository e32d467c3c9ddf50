"""Hands the run's cluster to programs with a client of their own, such as Helm."""

import asyncio
import json
import os
from hashlib import sha256
from pathlib import Path
from urllib.parse import unquote

from runner.kube.client.kubeconfig import KubeContext
from runner.kube.client.logins import Logins
from runner.kube.settings import ClusterSettings
from runner.model.errors import ClusterError
from runner.model.queries import ClusterChoice


def hand_over(kube_context: KubeContext, settings: ClusterSettings, folder: Path) -> ClusterChoice:
    """Write a kubeconfig with this context alone. It blocks.

    Other clients merge files, and find a pod's account, in ways of their own. Whom to impersonate is
    returned beside the file, since Python's client ignores `as`.
    """
    user = dict(kube_context.user)
    if unsupported := [key for key in ("as-uid", "as-user-extra") if user.get(key)]:
        raise ClusterError(
            f"the kubeconfig's user has `{unsupported[0]}`, which the Kubernetes modules cannot send",
            "Use a context that impersonates only a user and groups.",
        )
    as_user, as_groups = user.pop("as", None), tuple(user.pop("as-groups", None) or ())
    if user.pop("auth-provider", None):  # Another client's refresh would use up the user's refresh token.
        login = asyncio.run(Logins(kube_context, settings.warn).log_in())
        user["token"] = (login.authorization or "").removeprefix("Bearer ")
    if kube_context.user_info and not user:
        user["username"], _, user["password"] = unquote(kube_context.user_info).partition(":")
    name = kube_context.name
    document = {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": name,
        "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
        "clusters": [{"name": name, "cluster": kube_context.cluster | {"server": kube_context.server}}],
        "users": [{"name": name, "user": user}],
    }
    content = json.dumps(document, default=str).encode()
    path = folder / sha256(content).hexdigest()[:16]  # An earlier task may still be reading another.
    if not path.exists():
        with open(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as file:
            file.write(content)
    return ClusterChoice(path, name, as_user, as_groups)
