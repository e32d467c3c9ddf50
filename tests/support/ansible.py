"""To kplay, Ansible is installed only in the tests that are marked `oracle`."""

import os

import pytest

WITHOUT_ANSIBLE = {"KPLAY_ANSIBLE": "none"}


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    """A hook, so that it comes before the fixtures of any scope."""
    if item.get_closest_marker("oracle"):
        os.environ.pop("KPLAY_ANSIBLE", None)
    else:
        os.environ.update(WITHOUT_ANSIBLE)
