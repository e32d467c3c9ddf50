"""kplay: Ansible-style playbooks for Kubernetes nodes. The command is public; this package is not."""
