"""What can be known about a run before it makes a Job."""

import asyncio
from collections.abc import Iterable, Mapping
from typing import Any

from runner.kube import names, rbac
from runner.kube.client.answers import WrongAnswer
from runner.kube.client.api_errors import admission_remedy
from runner.kube.client.cluster import Cluster, Object, core_path, jobs_path
from runner.kube.jobs.job_spec import sample_job
from runner.kube.rbac import Rule
from runner.kube.settings import JobSettings
from runner.model.errors import ClusterError

_NAMESPACES = "/api/v1/namespaces"
_AUTHORIZATION = "authorization.k8s.io/v1"
_DRY_RUN = {"dryRun": "All", "fieldValidation": "Strict"}


async def require_permissions(cluster: Cluster, namespace: str, *further: Rule) -> None:
    if missing := await missing_permissions(cluster, namespace, [*rbac.ESSENTIAL, *further]):
        raise ClusterError(f"{await cluster.user()} may not {'; '.join(missing)}", rbac.GRANT_REMEDY, 403)


async def require_watch_permissions(cluster: Cluster, namespace: str, untaints: bool) -> None:
    verbs = ("watch", "get", "patch") if untaints else ("watch",)
    await require_permissions(cluster, namespace, Rule(rbac.CLUSTER, "", "nodes", verbs))


async def missing_permissions(cluster: Cluster, namespace: str, rules: Iterable[Rule]) -> list[str]:
    """In words. Where RBAC grants them all, one request shows it."""
    try:
        granted = (await _review(cluster, "SelfSubjectRulesReview", {"namespace": namespace}))[
            "resourceRules"
        ]
        doubtful = [
            (rule, verb)
            for rule in rules
            for verb in rule.verbs
            if not any(_grants(each, rule, verb) for each in granted or ())
        ]
        allowed = await asyncio.gather(*(_allowed(cluster, namespace, *each) for each in doubtful))
    except ClusterError as error:
        if error.status != 403 or "impersonate" in error.message:
            raise
        return []  # Asking is forbidden, so the requests themselves must tell.
    denied = (each for each, yes in zip(doubtful, allowed, strict=True) if not yes)
    return [f"{verb} {rule.resource}{_place(rule, namespace)}" for rule, verb in denied]


async def prepare_namespace(cluster: Cluster, settings: JobSettings) -> None:
    """Make the namespace if it is missing, and find out early if it cannot take kplay's pods."""
    namespace = await _ensure_namespace(cluster, settings.namespace)
    if namespace.get("status", {}).get("phase") == "Terminating":
        message = f"the namespace `{settings.namespace}` is being terminated"
        raise ClusterError(message, admission_remedy(message))
    level = namespace.get("metadata", {}).get("labels", {}).get(names.POD_SECURITY, "privileged")
    if settings.pod_patch:
        await _rehearse_job(cluster, settings)
    if level != "privileged":  # The label alone proves nothing: a cluster can exempt a namespace.
        await _rehearse_pod(cluster, settings)


async def _ensure_namespace(cluster: Cluster, name: str) -> Object:
    try:
        if found := await cluster.find(f"{_NAMESPACES}/{name}"):
            return found
    except ClusterError as error:
        if error.status != 403:
            raise
        return {}  # A user with the least role cannot look.
    try:
        return await cluster.request("POST", _NAMESPACES, names.namespace_object(name))
    except ClusterError as error:
        if error.status == 409:
            return {}
        remedy = error.remedy or "Choose another with -n."
        raise ClusterError(f"cannot create the namespace `{name}`: {error}", remedy, error.status) from None


async def _rehearse_job(cluster: Cluster, settings: JobSettings) -> None:
    try:
        await cluster.request("POST", jobs_path(settings.namespace), sample_job(settings), _DRY_RUN)
    except ClusterError as error:
        if error.status not in (400, 422):
            raise
        remedy = error.remedy or "Mend --pod-patch."
        raise ClusterError(f"the cluster refuses the patched pod: {error}", remedy, error.status) from None


async def _rehearse_pod(cluster: Cluster, settings: JobSettings) -> None:
    job = sample_job(settings)
    pod = job["spec"]["template"] | {"apiVersion": "v1", "kind": "Pod"}
    pod["metadata"]["name"] = job["metadata"]["name"]
    try:
        await cluster.request("POST", core_path(settings.namespace, "pods"), pod, _DRY_RUN)
    except ClusterError as error:
        if "violates PodSecurity" in error.message:  # Any other refusal may be this user's alone.
            reason = error.message.partition("forbidden: ")[2]
            message = f"the namespace `{settings.namespace}` refuses kplay's pod, which {reason}"
            raise ClusterError(message, error.remedy, error.status) from None


async def _review(cluster: Cluster, kind: str, spec: Object) -> Any:
    body = {"apiVersion": _AUTHORIZATION, "kind": kind, "spec": spec}
    answer = await cluster.request("POST", f"/apis/{_AUTHORIZATION}/{kind.lower()}s", body)
    if not isinstance(status := answer.get("status"), dict):
        raise WrongAnswer(cluster.server, f"it sent JSON that is not a {kind}")
    return status


async def _allowed(cluster: Cluster, namespace: str, rule: Rule, verb: str) -> bool:
    resource, _, subresource = rule.resource.partition("/")
    attributes = {"group": rule.group, "resource": resource, "subresource": subresource, "verb": verb}
    if rule.scope != rbac.CLUSTER:
        attributes["namespace"] = rule.scope or namespace
    return bool(
        (await _review(cluster, "SelfSubjectAccessReview", {"resourceAttributes": attributes}))["allowed"]
    )


def _grants(granted: Mapping[str, Any], rule: Rule, verb: str) -> bool:
    # The review lists what holds in kplay's namespace, which says nothing of the others.
    if granted.get("resourceNames") or (rule.scope != rbac.OWN and rule.resource != "nodes"):
        return False
    wanted = {"apiGroups": rule.group, "resources": rule.resource, "verbs": verb}
    return all({"*", value} & set(granted.get(key) or ()) for key, value in wanted.items())


def _place(rule: Rule, namespace: str) -> str:
    return "" if rule.scope == rbac.CLUSTER else f" in the namespace `{rule.scope or namespace}`"
