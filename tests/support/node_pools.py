"""Nodes of a test's own, with pods on them."""

import json
from contextlib import contextmanager

from runner.kube.rbac import rbac_objects, subject
from tests.lab.system import wait_for
from tests.support.kube import created, unique

POOL = "test.kplay.io/pool"


def play(*tasks, **keywords):
    return json.dumps([{"hosts": "all", "gather_facts": False, **keywords, "tasks": tasks}])


def expect(*conditions):
    return {"assert": {"that": conditions}}


class Pool:
    """Some nodes that only this pool's pods tolerate, and a namespace for those pods."""

    def __init__(self, lab, name, nodes):
        self.lab, self.name, self.nodes = lab, name, sorted(nodes, key=lambda node: node.name)
        self.selector = f"{POOL}={name}"
        self.least_role = ("--as", name, "-n", f"{name}-jobs")  # Flags for a user with just kplay's roles.

    def node_object(self, node):
        return self.lab.get("node", node.name)

    def cordoned(self):
        nodes = self.lab.get("nodes", "-l", self.selector)["items"]
        return [node["metadata"]["name"] for node in nodes if node["spec"].get("unschedulable")]

    def pods(self):
        """Those that are not on their way out, by name."""
        pods = self.lab.get("pods", "-n", self.name)["items"]
        return {pod["metadata"]["name"]: pod for pod in pods if "deletionTimestamp" not in pod["metadata"]}

    def create(self, *objects):
        text = json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})
        self.lab.kubectl("create", "-n", self.name, "-f", "-", input=text)

    def wait_for_pods(self, *phases):
        def settled():
            return sorted(map(_phase, self.pods().values())) == sorted(phases)

        wait_for(f"pods that are {phases}", settled, interval=0.3)

    def template(self, app, node=None, command=("sleep", "3600"), container=None, **spec):
        """With `node`, the scheduler places the pod there, so that a cordon keeps its successor away."""
        main = {"name": "main", "image": self.lab.image_without_python, "command": command}
        return {
            "metadata": {"labels": {"app": app}},
            "spec": {
                "hostNetwork": True,
                "automountServiceAccountToken": False,
                "terminationGracePeriodSeconds": 0,
                "nodeSelector": {POOL: self.name} | ({"kubernetes.io/hostname": node.name} if node else {}),
                "tolerations": [{"key": POOL, "operator": "Exists"}],
                "containers": [main | {"imagePullPolicy": "Never"} | (container or {})],
                **spec,
            },
        }

    def pod(self, name, node, **options):
        template = self.template(name, node, **options)
        template["metadata"]["name"] = name
        return {"apiVersion": "v1", "kind": "Pod", **template}

    def workload(self, kind, name, node=None, **options):
        spec = {"selector": {"matchLabels": {"app": name}}, "template": self.template(name, node, **options)}
        return {"apiVersion": "apps/v1", "kind": kind, "metadata": {"name": name}, "spec": spec}

    def budget(self, name, app):
        selector = {"matchExpressions": [{"key": "app", "operator": "In", "values": [app]}]}
        spec = {"minAvailable": 1, "selector": selector}
        return {
            "apiVersion": "policy/v1",
            "kind": "PodDisruptionBudget",
            "metadata": {"name": name},
            "spec": spec,
        }

    def reset(self):
        self.lab.kubectl("delete", "-n", self.name, "pdb,ds,sts,rs,pods", "--all", "--force", "--wait=false")
        self.lab.kubectl("uncordon", "-l", self.selector)


def _phase(pod):
    ready = any(
        each["type"] == "Ready" and each["status"] == "True" for each in pod["status"].get("conditions", ())
    )
    return "Ready" if ready else pod["status"]["phase"]


@contextmanager
def pool_of(lab, *families):
    name = unique("rollout")
    namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}
    with (
        lab.temporary_nodes(*families, labels={POOL: name}, taints=[f"{POOL}={name}:NoSchedule"]) as nodes,
        created(lab, namespace, *rbac_objects(f"{name}-jobs", [subject("User", name)])),
    ):
        yield Pool(lab, name, nodes)


def boot_id(node):
    return node.sh("cat /proc/sys/kernel/random/boot_id").strip()
