"""Keeps the kubelet and the container runtime working, so that the node stays reachable."""
