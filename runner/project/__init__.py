"""What was loaded: playbooks, variables and inventory files. None of it needs a cluster."""
