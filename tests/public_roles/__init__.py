"""Public roles under Ansible and under kplay, compared: `make public-roles`."""
