"""What keeps a fleet converged: the content of a playbook, the records on nodes, and the watch."""
