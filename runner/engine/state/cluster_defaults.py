"""The environment in which Ansible's Kubernetes modules and plugins reach the run's cluster, and no other."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from runner.model.background import in_background
from runner.model.errors import ClusterError, KplayError
from runner.model.queries import ClusterChoice
from runner.template.blocking import wait_for

Environment = dict[str, str | None]  # None removes a variable.

_PREFIXES = ("K8S_AUTH_", "HELM_KUBE")
_NAME_A_CLUSTER = (
    *("K8S_AUTH_HOST", "K8S_AUTH_KUBECONFIG", "K8S_AUTH_CONTEXT"),
    *("HELM_KUBEAPISERVER", "HELM_KUBECONTEXT"),
)
_OFFLINE = (
    *("helm_plugin", "helm_plugin_info", "helm_pull"),
    *("helm_registry_auth", "helm_repository", "helm_template"),
)
# Python's client sends no header but the credentials with a websocket.
_CANNOT_IMPERSONATE = ("k8s_cp", "k8s_exec")


class ClusterDefaults:
    def __init__(
        self, hand_over: Callable[[ClusterChoice], ClusterChoice], warn: Callable[[KplayError], None]
    ) -> None:
        self._hand_over, self._warn = hand_over, warn

    def for_plugins(self) -> Environment:
        """Without a cluster they get an empty kubeconfig, since merely importing one must not fail."""
        try:
            return self.for_module("", {}, {})
        except KplayError:
            return self._without_inherited() | {"K8S_AUTH_KUBECONFIG": os.devnull, "KUBECONFIG": os.devnull}

    def for_module(
        self, module: str, args: Mapping[str, Any], own: Mapping[str, str], folder: str = ""
    ) -> Environment:
        """What the task chooses, in `args` or in its `own` environment, stays its choice."""

        def chosen(*names: str) -> Any:
            return next(filter(None, (args.get(name) or own.get(name) for name in names)), None)

        short = module.rpartition(".")[2]
        if short in _OFFLINE or chosen("host", "K8S_AUTH_HOST", "HELM_KUBEAPISERVER"):
            return {}
        kubeconfig = chosen("kubeconfig", "kubeconfig_path", "K8S_AUTH_KUBECONFIG", "KUBECONFIG")
        context = chosen("context", "kube_context", "K8S_AUTH_CONTEXT", "HELM_KUBECONTEXT")
        user = chosen("impersonate_user", "K8S_AUTH_IMPERSONATE_USER", "HELM_KUBEASUSER")
        path = folder / Path(kubeconfig if isinstance(kubeconfig, str) else os.devnull).expanduser()
        choice = ClusterChoice(path if kubeconfig else None, context and str(context), user and str(user))
        given = wait_for(in_background(lambda: self._hand_over(choice)))
        if given.as_user and short in _CANNOT_IMPERSONATE:
            raise ClusterError(
                f"`{module}` cannot impersonate `{given.as_user}`, and would act with your own rights",
                "Use that user's own credentials, or run `kubectl --as` in a `command`.",
            )
        variables = self._without_inherited() | ({} if user else _impersonation(given))
        if not kubeconfig:
            variables |= dict.fromkeys(("K8S_AUTH_KUBECONFIG", "KUBECONFIG"), str(given.kubeconfig))
        elif given.context:
            variables["K8S_AUTH_CONTEXT"] = given.context
        if "KUBECONFIG" in own and os.pathsep not in own["KUBECONFIG"]:  # In a pod, its account would win.
            variables["K8S_AUTH_KUBECONFIG"] = own["KUBECONFIG"]
        return {name: value for name, value in variables.items() if name not in own}

    def _without_inherited(self) -> Environment:
        if named := [name for name in _NAME_A_CLUSTER if os.environ.get(name)]:
            message = f"{', '.join(named)} in the environment does not choose the Kubernetes modules' cluster"
            self._warn(KplayError(message, "Use --kubeconfig and --context, or say it in the task."))
        return dict.fromkeys(name for name in os.environ if name.startswith(_PREFIXES))


def _impersonation(given: ClusterChoice) -> Environment:
    if torn := [group for group in given.as_groups if "," in group]:
        raise ClusterError(
            f"the Kubernetes modules cannot impersonate the group `{torn[0]}`, since its name has a comma",
            "Give the task `impersonate_user` and `impersonate_groups`.",
        )
    user = dict.fromkeys(("K8S_AUTH_IMPERSONATE_USER", "HELM_KUBEASUSER"), given.as_user)
    groups = dict.fromkeys(("K8S_AUTH_IMPERSONATE_GROUPS", "HELM_KUBEASGROUPS"), ",".join(given.as_groups))
    return {name: value for name, value in (user | groups).items() if value}
