"""ansible-lint accepts the shipped content, and any playbook that uses kplay's own modules."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from runner.project.registry import Registry

pytestmark = pytest.mark.oracle

ROOT = Path(__file__).parents[2]


def lint(folder, home, *args, **variables):
    programs = Path(sys.executable).parent
    env = os.environ | {"PATH": f"{programs}:{os.environ['PATH']}", "ANSIBLE_HOME": str(home)} | variables
    argv = [programs / "ansible-lint", "--strict", "--nocolor", "--offline", "--profile=production", *args]
    done = subprocess.run(argv, cwd=folder, env=env, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_shipped_content_passes_the_production_profile(tmp_path):
    lint(ROOT, tmp_path, "playbooks", "roles", ANSIBLE_ROLES_PATH=str(ROOT / "roles"))


def test_the_documented_setting_covers_each_of_kplays_own_modules(offline, tmp_path_factory):
    page = (ROOT / "docs/ansible-projects.md").read_text()
    offline.write(".ansible-lint", "---\n" + re.search(r"```yaml\n(mock_modules:.*?)```", page, re.S)[1])
    registry = Registry()
    own = [name for name in registry.names() if registry.collections(name) == ["kplay.builtin"]]
    assert "drain" in own
    arguments = {name: yaml.safe_load(registry.load(name).EXAMPLE)[0][name] for name in own}
    tasks = [
        {"name": f"Use {prefix}{name}", prefix + name: arguments[name]}
        for name in own
        for prefix in ("", "kplay.builtin.")
    ]
    play = {"name": "Use them all", "hosts": "all", "tasks": tasks}
    offline.write("site.yml", yaml.safe_dump([play], sort_keys=False, explicit_start=True))
    lint(offline.folder, tmp_path_factory.mktemp("home"), "--skip-list=yaml", "site.yml")
    # The stand-ins that ansible-lint leaves in the project must not take the place of the real modules.
    checked = offline("run", "site.yml", "--syntax-check", "--strict")
    assert checked.code == 0, checked
