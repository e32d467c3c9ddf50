"""Ansible's settings, from ansible.cfg and the environment. Reading them needs no Ansible."""

from runner.config.loading import load_config
from runner.config.settings import AnsibleConfig

__all__ = ["AnsibleConfig", "load_config"]
