"""A real Kubernetes cluster for the tests, on one machine. See docs/lab.md."""
