"""The guarantees of the one function through which every module replaces a file."""

import os
import struct
import subprocess
import tracemalloc

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from runner.agent.context import Context
from runner.agent.dispatch import run_module
from runner.agent.host.files.attributes import FileAttributes
from runner.agent.host.files.content import InMemory
from runner.agent.host.files.modes import resolve_mode
from runner.agent.host.files.operations import back_up, write_file

ACL = "system.posix_acl_access"


def acl_for(uid):
    entries = [(1, 6, -1), (2, 4, uid), (4, 4, -1), (0x10, 4, -1), (0x20, 4, -1)]
    return struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)


@pytest.fixture
def old(tmp_path):
    (tmp_path / "f").write_text("old")
    return tmp_path / "f"


def test_acl_and_extended_attributes_survive(old):
    os.setxattr(old, ACL, acl_for(1234))
    os.setxattr(old, "user.note", b"kept")
    write_file(Context(), str(old), "new")
    assert (os.getxattr(old, ACL), os.getxattr(old, "user.note")) == (acl_for(1234), b"kept")


def test_a_folders_default_acl_does_not_widen_an_old_file(old):
    os.setxattr(old.parent, "system.posix_acl_default", acl_for(1234))
    write_file(Context(), str(old), "new")
    assert ACL not in os.listxattr(old)


def test_new_content_is_never_more_open_than_it_ends(old, monkeypatch):
    os.setxattr(old, ACL, acl_for(1234))
    modes, chmod = [], os.chmod

    def spy(path, mode):
        modes.append(os.stat(path).st_mode & 0o777)
        chmod(path, mode)

    monkeypatch.setattr(os, "chmod", spy)
    write_file(Context(), str(old), "secret", FileAttributes.parse({"mode": "0600"}))
    assert modes == [0o600]


def test_a_cut_upload_leaves_the_old_file_and_no_litter(old):
    class Cut(InMemory):
        sha1 = "other"

        def chunks(self):
            yield b"half"
            raise ConnectionError

    with pytest.raises(ConnectionError):
        write_file(Context(), str(old), Cut("whole"))
    assert [path.read_text() for path in old.parent.iterdir()] == ["old"]


def test_content_that_is_there_is_not_sent(old):
    upload = InMemory("old")
    assert upload.sha1
    upload.chunks = pytest.fail
    result = run_module("_copy", {"dest": str(old), "file": [""]}, Context(diff=True, uploads={"": upload}))
    assert not (result.changed or result.failed)


def test_rollback_hears_of_each_path_before_it_changes(old):
    seen = []
    context = Context(preserve=lambda path, _: seen.append((os.path.basename(path), os.path.exists(path))))
    write_file(context, str(old.parent / "d/new"), "x", make_parents=True)
    assert seen == [("d", False), ("new", False)]


def test_backups_in_one_second_are_all_kept(old):
    assert len({back_up(str(old)) for _ in range(3)}) == 3


def test_a_large_file_is_streamed(tmp_path):
    with (tmp_path / "big").open("wb") as big:
        big.truncate(32 << 20)
    args = {"src": str(tmp_path / "big"), "dest": str(tmp_path / "copy"), "remote_src": True}
    tracemalloc.start()
    result = run_module("_copy", args, Context(diff=True))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result.values["size"] == 32 << 20
    assert peak < 8 << 20


clauses = st.from_regex(r"[ugoa]{0,2}([-+=]([rwxXst]{0,3}|[ugo])){1,2}", fullmatch=True)


@settings(
    derandomize=True, max_examples=100, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
@given(st.lists(clauses, min_size=1, max_size=3).map(",".join), st.integers(0, 0o7777))
def test_symbolic_modes_agree_with_chmod(old, mode, start):
    old.chmod(start)
    subprocess.run(["chmod", "--", mode, old], capture_output=True, check=False)
    assert resolve_mode(mode, start) == old.stat().st_mode & 0o7777
