"""Jinja2, as playbooks mean it."""
