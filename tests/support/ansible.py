"""To kplay, Ansible is installed only in the tests that are marked `oracle`."""

import os
import sys
from pathlib import Path

import pytest

WITHOUT_ANSIBLE = {"KPLAY_ANSIBLE": "none"}
# `make ansible-versions` names another installation than the tests' own.
ANSIBLE_PLAYBOOK = os.environ.get("KPLAY_TEST_ANSIBLE") or Path(sys.executable).with_name("ansible-playbook")


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    """A hook, so that it comes before the fixtures of any scope."""
    if item.get_closest_marker("oracle"):
        os.environ["KPLAY_ANSIBLE"] = os.environ.get("KPLAY_TEST_ANSIBLE", "")
    else:
        os.environ.update(WITHOUT_ANSIBLE)
