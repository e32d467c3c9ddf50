"""What a test sees of the lab, whichever way its cluster is made."""

import json
from abc import ABC, abstractmethod
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from tests.lab.system import LabError, run, wait_for


class CannotHostError(LabError):
    """This kind of lab lacks what the test needs."""


@dataclass(frozen=True)
class Node:
    name: str
    family: str
    address: str
    exec_argv: list[str] = field(repr=False, compare=False)  # put before a program, runs it on the node
    lab: "Lab" = field(repr=False, compare=False)

    def sh(self, command, check=True, input=None, timeout=240):
        """Run a shell command as root, bypassing Kubernetes, and return what it printed."""
        return run(*self.exec_argv, "sh", "-c", command, check=check, input=input, timeout=timeout)

    def remove(self):
        self.lab.remove_node(self.name)


class Lab(ABC):
    kubeconfig: Path
    kubectl_path: Path
    image: str
    image_without_python: str

    @property
    def env(self):
        """What to add to the environment of a process that uses the lab."""
        return {"KUBECONFIG": str(self.kubeconfig), "KPLAY_IMAGE": self.image}

    def kubectl(self, *args, input=None, check=True):
        cache = self.kubeconfig.with_name("kubectl-cache")
        common = (f"--kubeconfig={self.kubeconfig}", f"--cache-dir={cache}")
        return run(self.kubectl_path, *common, *args, input=input, check=check)

    def get(self, *args):
        """`kubectl get`, parsed."""
        return json.loads(self.kubectl("get", *args, "-o", "json"))

    def logs(self, namespace, pod, lines=1):
        """A pod's log, once it has so many lines. The kubelet serves it later than it serves exec."""

        def log():
            text = self.kubectl("logs", "-n", namespace, pod, check=False)
            return text.count("\n") >= lines and text

        return wait_for(f"the log of {pod}", log)

    def add_nodes(self, *families, **options):
        """A new node for each family named, all booted at once."""
        with ThreadPoolExecutor(len(families)) as pool:
            added = [pool.submit(self.add_node, family, **options) for family in families]
        if failures := [future.exception() for future in added if future.exception()]:
            for node in (future.result() for future in added if not future.exception()):
                node.remove()
            raise failures[0]
        return [future.result() for future in added]

    @contextmanager
    def temporary_nodes(self, *families, **options):
        nodes = self.add_nodes(*families, **options)
        try:
            yield nodes
        finally:
            for node in nodes:
                node.remove()

    def wait_until_ready(self, name, seconds=180):
        """Until the kubelet reports Ready, and the scheduler would use the node."""
        ready = ("wait", "--for=condition=Ready", f"node/{name}", "--timeout=10s")
        taints = ("get", "node", name, "-o", "jsonpath={.spec.taints[*].key}")

        def is_ready():
            with suppress(LabError):  # not yet, or a test is restarting the API server
                return self.kubectl(*ready) and "/not-ready" not in self.kubectl(*taints)

        wait_for(f"{name} to be Ready", is_ready, seconds)

    def load_image(self, archive, *nodes):
        """Import an image archive into the runtime of each of these nodes."""
        if not nodes:
            raise TypeError("load_image needs the nodes that are to have the image")
        command = ("ctr", "-n", "k8s.io", "images", "import", "-")
        for node in nodes:
            run("sh", "-c", 'exec "$@" < "$0"', archive, *node.exec_argv, *command)

    @property
    @abstractmethod
    def running(self): ...

    @abstractmethod
    def up(self):
        """Start whatever is not running yet."""

    @abstractmethod
    def down(self): ...

    @abstractmethod
    def node(self, name): ...

    @abstractmethod
    def add_node(self, family="debian", labels=None, taints=(), name=None, lasting=False):
        """A new node, Ready. Unless `lasting`, the lab removes it some time after this process ends."""

    @abstractmethod
    def remove_node(self, name): ...
