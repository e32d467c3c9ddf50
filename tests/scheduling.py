"""Tells pytest-xdist which tests must share a worker, and starts the slowest first."""

import pytest

# Tests that use one of these fixtures take turns with it. Any other test stays with its file.
SHARED = ("vm", "twins")


def _group(item):
    return next((name for name in SHARED if name in item.fixturenames), item.path.stem)


def _turn(item):
    uses = item.fixturenames
    return _group(item) not in SHARED, "lab" not in uses, "spare_vm" in uses  # it removes the node


def pytest_itemcollected(item):
    item.add_marker(pytest.mark.xdist_group(_group(item)))


def pytest_collection_modifyitems(items):
    items.sort(key=_turn)
