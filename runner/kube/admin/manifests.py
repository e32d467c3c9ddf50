"""The objects that run kplay inside the cluster, as a Deployment or a CronJob."""

import hashlib
import re
from base64 import b64encode
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from runner.kube import names
from runner.kube.admin.content import CONTENT, PACKED, PackedContent
from runner.kube.rbac import rbac_objects
from runner.model.errors import KplayError

Object = dict[str, Any]

SECRETS = PurePosixPath("/kplay/secrets")
USER_ID = 65532
GRACE_SECONDS = 600  # For the running tasks to finish.
_MAIN_CONTAINER = "kplay"
_PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
_NAME = re.compile(r"[a-z0-9]([-a-z0-9]{0,50}[a-z0-9])?")  # A CronJob's name has 52 characters at most.
_CRON = re.compile(r"([\w*?,/-]+\s+){4}[\w*?,/-]+|@(yearly|annually|monthly|weekly|daily|midnight|hourly)")


@dataclass(frozen=True)
class Controller:
    name: str
    namespace: str
    image: str
    arguments: Sequence[str]
    environment: Mapping[str, str]
    features: Collection[str]
    content: PackedContent
    secrets: Mapping[str, bytes]
    secret_files: Mapping[str, str]  # Keys of `secrets`, by the path at which each is also mounted.
    named_secrets: Sequence[str]  # Those that exist already, each mounted in a folder of SECRETS.

    def __post_init__(self) -> None:
        if not _NAME.fullmatch(self.name):
            remedy = "Use at most 52 lower-case letters, digits and `-`."
            raise KplayError(f"`{self.name}` cannot name a controller", remedy)
        if not re.fullmatch(r"\S+", self.image):
            remedy = "Build kplay's Dockerfile, push the image, and give its name."
            raise KplayError(f"--controller-image `{self.image}` is not an image", remedy)

    @property
    def labels(self) -> dict[str, str]:
        return names.CONTROLLER | {"app.kubernetes.io/instance": self.name}

    @property
    def leaving_label(self) -> str:
        """It puts this on the node that it leaves, to work on that node from another."""
        return f"{self.namespace}.leaving.{names.PREFIX}{self.name}"


@dataclass(frozen=True)
class Schedule:
    cron: str
    time_zone: str | None
    deadline: int  # Seconds that a Job may run.
    starting_deadline: int  # Seconds that its start may be late.


def default_name(kind: str, playbooks: Sequence[str]) -> str:
    name = "-".join(["kplay", kind, *playbooks]).replace("_", "-")
    return name if _NAME.fullmatch(name) else names.job_name(name.removeprefix("kplay-"), "")


def is_schedule(text: str) -> bool:
    return bool(_CRON.fullmatch(text.strip()) or re.fullmatch(r"@every [0-9hms.]+", text.strip()))


def deployment_objects(
    controller: Controller, startup_taint: str | None, metrics_port: int | None, replicas: int
) -> list[Object]:
    template = _pod_template(controller, _from_field(names.OWN_POD, "metadata.name"))
    if startup_taint:  # Or, where every node starts with it, none could take the pod that removes it.
        template["spec"]["tolerations"] = [{"key": startup_taint, "operator": "Exists"}]
    if metrics_port:
        _serve_metrics(template, metrics_port)
    if replicas > 1:
        apart = {"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": controller.labels}}
        template["spec"]["affinity"]["podAntiAffinity"] = {
            _PREFERRED: [{"weight": 50, "podAffinityTerm": apart}]
        }
    spec = {
        "replicas": replicas,
        "strategy": {"type": "Recreate"},
        "selector": {"matchLabels": controller.labels},
        "template": template,
    }
    return [*_support(controller), _object(controller, "apps/v1", "Deployment", spec=spec)]


def cronjob_objects(controller: Controller, schedule: Schedule) -> list[Object]:
    own_job = _from_field(names.OWN_JOB, "metadata.labels['batch.kubernetes.io/controller-uid']")
    template = _pod_template(controller, own_job)
    template["spec"]["restartPolicy"] = "Never"
    leaving = {"containerName": _MAIN_CONTAINER, "operator": "In", "values": [names.LEAVING_EXIT_CODE]}
    job = {
        "backoffLimit": 0,
        "activeDeadlineSeconds": schedule.deadline,
        "podFailurePolicy": {"rules": [{"action": "Ignore", "onExitCodes": leaving}]},
        "template": template,
    }
    spec = {
        "schedule": schedule.cron,
        **({"timeZone": schedule.time_zone} if schedule.time_zone else {}),
        "concurrencyPolicy": "Forbid",
        "startingDeadlineSeconds": schedule.starting_deadline,
        "jobTemplate": {"spec": job},
    }
    return [*_support(controller), _object(controller, "batch/v1", "CronJob", spec=spec)]


def _support(controller: Controller) -> list[Object]:
    objects = rbac_objects(controller.namespace, (), controller.features, controller.name)
    objects.append(_object(controller, "v1", "ConfigMap", **controller.content.config_map))
    if controller.secrets:
        objects.append(_object(controller, "v1", "Secret", data=_encoded(controller.secrets)))
    return objects


def _object(controller: Controller, version: str, kind: str, **body: Any) -> Object:
    metadata = {"name": controller.name, "namespace": controller.namespace, "labels": controller.labels}
    return {"apiVersion": version, "kind": kind, "metadata": metadata, **body}


def _encoded(data: Mapping[str, bytes]) -> dict[str, str]:
    return {key: b64encode(value).decode() for key, value in data.items()}


def _pod_template(controller: Controller, own_workload: Object) -> Object:
    """`own_workload` is the variable by which the pod knows its predecessor."""
    volumes: list[Object] = [
        {"name": "packed", "configMap": {"name": controller.name, **controller.content.volume}},
        {"name": "content", "emptyDir": {}},
        {"name": "tmp", "emptyDir": {}},
    ]
    mounts = [_mount("content", CONTENT), _mount("tmp", "/tmp", readOnly=False)]
    if controller.secrets:
        volumes.append({"name": "secrets", "secret": {"secretName": controller.name, "defaultMode": 0o440}})
        mounts.append(_mount("secrets", SECRETS))
        mounts += [_mount("secrets", path, subPath=key) for path, key in controller.secret_files.items()]
    for index, name in enumerate(controller.named_secrets):
        volumes.append({"name": f"secret-{index}", "secret": {"secretName": name, "defaultMode": 0o440}})
        mounts.append(_mount(f"secret-{index}", SECRETS / name))
    unpack = _container(
        controller,
        "unpack",
        command=controller.content.command,
        volumeMounts=[_mount("packed", PACKED), _mount("content", CONTENT, readOnly=False)],
    )
    # The image's passwd file lacks the pod's user, and Ansible does not start without a name for it.
    settings = {"HOME": "/tmp", "USER": "kplay", **controller.environment}
    settings[names.LEAVING_LABEL] = controller.leaving_label
    env = [_from_field(names.OWN_NODE, "spec.nodeName"), own_workload]
    env += [{"name": name, "value": _literal(value)} for name, value in settings.items()]
    main = _container(
        controller,
        _MAIN_CONTAINER,
        args=list(map(_literal, controller.arguments)),
        workingDir="/tmp",
        env=env,
        volumeMounts=mounts,
    )
    identity = {"runAsNonRoot": True, "runAsUser": USER_ID, "runAsGroup": USER_ID, "fsGroup": USER_ID}
    not_leaving = {"matchExpressions": [{"key": controller.leaving_label, "operator": "DoesNotExist"}]}
    return {
        "metadata": {
            "labels": controller.labels,
            "annotations": {f"{names.PREFIX}content": _seal(controller)},
        },
        "spec": {
            "serviceAccountName": controller.name,
            "enableServiceLinks": False,
            "nodeSelector": {"kubernetes.io/os": "linux"},
            "affinity": {"nodeAffinity": {_PREFERRED: [{"weight": 100, "preference": not_leaving}]}},
            "terminationGracePeriodSeconds": GRACE_SECONDS,
            "securityContext": identity | {"seccompProfile": {"type": "RuntimeDefault"}},
            "initContainers": [unpack],
            "containers": [main],
            "volumes": volumes,
        },
    }


def _serve_metrics(template: Object, port: int) -> None:
    def probe(path: str, **fields: int) -> Object:
        return {"httpGet": {"path": path, "port": "metrics"}, **fields}

    template["metadata"]["annotations"] |= {"prometheus.io/scrape": "true", "prometheus.io/port": str(port)}
    template["spec"]["containers"][0] |= {
        "ports": [{"name": "metrics", "containerPort": port}],
        "startupProbe": probe("/healthz", periodSeconds=2, failureThreshold=300),
        "livenessProbe": probe("/healthz", timeoutSeconds=5, failureThreshold=6),
        "readinessProbe": probe("/readyz", timeoutSeconds=5),
    }


def _container(controller: Controller, name: str, **fields: Any) -> Object:
    return {
        "name": name,
        "image": controller.image,
        **fields,
        "resources": {"requests": {"cpu": "50m", "memory": "128Mi"}},
        "terminationMessagePolicy": "FallbackToLogsOnError",
        "securityContext": {
            "allowPrivilegeEscalation": False,
            "readOnlyRootFilesystem": True,
            "capabilities": {"drop": ["ALL"]},
        },
    }


def _from_field(variable: str, field: str) -> Object:
    return {"name": variable, "valueFrom": {"fieldRef": {"fieldPath": field}}}


def _mount(volume: str, path: PurePosixPath | str, **fields: Any) -> Object:
    return {"name": volume, "mountPath": str(path), "readOnly": True, **fields}


def _literal(text: str) -> str:
    """The kubelet expands `$(NAME)`, and reads `$$` as `$`."""
    return text.replace("$", "$$")


def _seal(controller: Controller) -> str:
    """Changes with the content and the secrets. It is slow, so that it is no way to guess a password."""
    secrets = repr(sorted(controller.secrets.items())).encode()
    return hashlib.scrypt(secrets, salt=controller.content.digest(), n=2**14, r=8, p=1, dklen=8).hex()
