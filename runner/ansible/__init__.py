"""The user's Ansible, which kplay runs as a separate process and never imports."""
