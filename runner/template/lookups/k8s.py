"""The `k8s` lookup, which reads objects from the run's cluster."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from runner.model.kubernetes_secrets import secret_values_in
from runner.model.queries import ClusterChoice, ObjectQuery
from runner.template.blocking import in_thread
from runner.template.scope import Scope


def k8s(
    scope: Scope,
    terms: list[Any],
    *,
    kind: str | None = None,
    api_version: str | None = None,
    resource_name: str | None = None,
    namespace: str | None = None,
    label_selector: str | None = None,
    field_selector: str | None = None,
    resource_definition: Mapping[str, Any] | None = None,
    src: str | None = None,
    cluster_info: Any = None,
    kubeconfig: str | None = None,
    context: str | None = None,
    impersonate_user: str | None = None,
    impersonate_groups: list[str] | str | None = None,
) -> list[Any]:
    scope.reads_outside("the cluster")
    definition = resource_definition or (scope.backend.load_yaml(Path(src).expanduser()) if src else {})
    if not isinstance(definition, Mapping):
        raise ValueError("`resource_definition` or `src` must hold one object")
    if cluster_info not in (None, "version", "api_groups"):
        raise ValueError("`cluster_info` must be `version` or `api_groups`")
    metadata = definition.get("metadata") or {}
    query = ObjectQuery(
        kind=str(definition.get("kind") or kind or ""),
        api_version=str(definition.get("apiVersion") or api_version or ""),
        name=str(metadata.get("name") or resource_name or ""),
        namespace=str(metadata.get("namespace") or namespace or ""),
        label_selector=str(label_selector or ""),
        field_selector=str(field_selector or ""),
        cluster_info=cluster_info,
        choice=_choice(kubeconfig, context, impersonate_user, impersonate_groups),
    )
    if terms or not (query.kind or cluster_info):
        raise ValueError("name what to read with `kind`, as in lookup('k8s', kind='Node')")
    if query.name and (label_selector or field_selector):
        raise ValueError("give either `resource_name` or selectors")
    found = in_thread(partial(scope.backend.read_objects, query))
    scope.backend.secrets.add(list(secret_values_in(found)))
    return list(found)


def _choice(kubeconfig: Any, context: Any, user: Any, groups: Any) -> ClusterChoice:
    if kubeconfig and not isinstance(kubeconfig, str):
        raise ValueError("`kubeconfig` must be a file's path")
    return ClusterChoice(
        Path(kubeconfig).expanduser() if kubeconfig else None,
        str(context) if context else None,
        str(user) if user else None,
        tuple(map(str, groups.split(",") if isinstance(groups, str) else groups)) if groups else (),
    )


LOOKUPS: dict[str, Any] = {"k8s": k8s}
