import json
import subprocess
import sys
from pathlib import Path

import pytest

from runner.project.registry import Registry

COLLECTIONS = ("ansible.builtin", "ansible.legacy", "ansible.posix", "community.crypto", "community.general")


@pytest.mark.oracle
def test_a_module_resolves_under_the_collections_that_have_it_in_ansible():
    catalog = Registry()
    # Ansible redirects `yum` as an action, which has no page.
    short = {*catalog.names(), *catalog.aliases()} - {"yum"}
    names = [f"{collection}.{name}" for collection in COLLECTIONS for name in short]
    command = [Path(sys.executable).with_name("ansible-doc"), "--json", *names]
    documented = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=True).stdout
    assert set(filter(catalog.resolve, names)) == json.loads(documented).keys()
