"""A backend over real files and the real vault, for tests of the template layer."""

import fnmatch

import yaml

from runner.config import AnsibleConfig
from runner.model.secrets import Secrets
from runner.model.source import Authored, Position
from runner.playbook import vault
from runner.project.registry import Registry
from runner.template import Templar


class LocalBackend:
    def __init__(self, hosts=(), objects=None):
        self.config = AnsibleConfig()
        self.secrets = Secrets()
        self.warnings = []
        self.warn = self.warnings.append
        self.hosts = hosts
        self.objects = objects or {}

    def read_bytes(self, path):
        return path.read_bytes()

    def load_yaml(self, path):
        return authored(yaml.safe_load(path.read_text()))

    def match_hosts(self, pattern):
        return fnmatch.filter(self.hosts, "*" if pattern == "all" else pattern)

    def read_objects(self, query):
        return self.objects.get(query, [])

    def encrypt(self, text, password, label):
        return vault.encrypt(text.encode(), password, label)

    def decrypt(self, text, password):
        return vault.decrypt(text, [password]).decode()


def authored(value, line=1):
    """`value` as if it had been loaded from the author's YAML."""
    if isinstance(value, dict):
        return {authored(key, line): authored(member, line) for key, member in value.items()}
    if isinstance(value, list):
        return [authored(member, line) for member in value]
    return Authored(value, Position("play.yml", line, 1)) if type(value) is str else value


def scope_of(backend=None, /, **variables):
    return Templar(backend or LocalBackend(), Registry()).scope(variables)
