"""A tree deeper than Python may recurse.

The kernel's work grows with the square of the depth, so the tests lower Python's limit instead.
"""

import os
import sys

import pytest

from runner.agent.context import Context
from runner.agent.dispatch import run_module
from runner.agent.state.storage import StateDirs
from runner.agent.undo.undo import Undo
from runner.model.events import Status
from tests.modules.snapshots import snapshot

DEPTH = 250
BOTTOM = "d/" * DEPTH


@pytest.fixture
def deep(local):
    local.begin()
    local.sh(f"mkdir -p top/{BOTTOM}; echo hello > top/{BOTTOM}f")
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(DEPTH)
    yield local
    sys.setrecursionlimit(limit)


def changes(module, context=None, **args):
    result = run_module(module, args, context or Context())
    assert result.changed, result.values["msg"]


def test_it_is_searched(deep):
    result = run_module("find", {"paths": deep.dir, "recurse": True}, Context())
    assert [found["path"] for found in result.values["files"]] == [f"{deep.dir}/top/{BOTTOM}f"]


def test_it_is_changed_removed_and_put_back(deep, tmp_path):
    before, undo = snapshot(deep.dir), Undo(StateDirs.under(str(tmp_path)), "run")
    changes("file", Context(preserve=undo.preserve), path=f"{deep.dir}/top", recurse=True, mode="0700")
    assert deep.sh(f"stat -c %a top/{BOTTOM}f") == "700\n"
    changes("file", Context(preserve=undo.preserve), path=f"{deep.dir}/top", state="absent")
    assert os.listdir(deep.dir) == []
    assert undo.restore()[1] == []
    assert snapshot(deep.dir) == before


def test_it_is_copied_on_the_node(deep):
    changes("_copy", src=f"{deep.dir}/top/", dest=f"{deep.dir}/new", remote_src=True)
    assert deep.sh(f"cat new/{BOTTOM}f") == "hello\n"


def test_it_is_copied_from_the_controller(deep):
    assert (
        deep.task({"copy": {"src": f"{deep.dir}/top/", "dest": f"{deep.dir}/new"}}).status is Status.CHANGED
    )
    assert deep.sh(f"cat new/{BOTTOM}f") == "hello\n"


def test_it_is_unpacked(deep):
    deep.sh("tar cf top.tar top; mkdir new")
    changes("unarchive", src=f"{deep.dir}/top.tar", dest=f"{deep.dir}/new", remote_src=True)
    assert deep.sh(f"cat new/top/{BOTTOM}f") == "hello\n"


def test_its_file_is_fetched(deep):
    source = f"{deep.dir}/top/{BOTTOM}f"
    assert deep.task({"fetch": {"src": source, "dest": f"{deep.dir}/new"}}).status is Status.CHANGED
    assert deep.sh(f"cat new/localhost{source}") == "hello\n"


def test_one_past_the_kernels_limit_is_refused_whole(local):
    local.begin()
    half = f"{'n' * 250}/" * 10
    local.sh(f"mkdir -p top/{half} other/{half}; mv other top/{half}; touch top/other")
    outcome = local.task({"file": {"path": f"{local.dir}/top", "state": "absent"}})
    assert outcome.message.endswith("File name too long")
    assert len(outcome.message) < 500
    assert "4,095" in outcome.remedy
    assert os.path.exists(f"{local.dir}/top/other")
