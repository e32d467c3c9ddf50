"""Runs Ansible's modules on a node. Their code comes with the call, from the user's own Ansible."""
