"""Hollow nodes: real Node objects, with one process that stands in for all their kubelets and agents."""

import subprocess
import sys
from contextlib import contextmanager

from bench.commands import BenchError

LABEL = {"kplay.io/hollow": "true"}
SELECTOR = ",".join(f"{key}={value}" for key, value in LABEL.items())
LEASES = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases"


@contextmanager
def nodes(lab, count, namespace, folder):
    certificate, key = lab.client_certificate(folder, "hollow-kubelet")
    words = [lab.kubeconfig, count, namespace, certificate, key]
    argv = [sys.executable, "-m", "bench.hollow.kubelet", *map(str, words)]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as kubelet:
        try:
            if not kubelet.stdout.readline():
                raise BenchError("the hollow kubelet did not start")
            yield
        finally:
            kubelet.kill()
            kubelet.wait()
            _remove(lab, namespace)


def _remove(lab, namespace):
    """Whole collections at a time. With no kubelet, a pod goes only if it is given no grace."""
    collections = (
        f"/apis/batch/v1/namespaces/{namespace}/jobs?propagationPolicy=Background",
        f"/api/v1/namespaces/{namespace}/pods?gracePeriodSeconds=0",
        f"/api/v1/namespaces/{namespace}/events",
        f"/api/v1/nodes?labelSelector={SELECTOR}",
        f"{LEASES}?labelSelector={SELECTOR}",
    )
    for path in collections:
        lab.kubectl("delete", "--raw", path)
