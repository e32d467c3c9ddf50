"""The undo, under the real file modules and on real file systems, full and read-only ones too."""

import json
import os
import random
import stat
import struct
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from runner.agent.context import Context
from runner.agent.dispatch import run_module
from runner.agent.state.storage import StateDirs
from runner.agent.undo import undo as undo_module
from runner.agent.undo.undo import Undo
from tests.modules.snapshots import differences, snapshot

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="it mounts file systems and gives files away")

LARGE = 300 * 1024
NET_RAW = struct.pack("<5I", 0x02000001, 1 << 13, 0, 0, 0)
ACL = struct.pack("<I", 2) + b"".join(
    struct.pack("<HHi", *entry) for entry in [(1, 6, -1), (2, 4, 7), (4, 4, -1), (16, 4, -1), (32, 0, -1)]
)


def sh(script, folder="/"):
    subprocess.run(["sh", "-ec", script], cwd=folder, check=True)


def fill(folder):
    with suppress(OSError), open(f"{folder}/fill", "wb", buffering=0) as file:
        for _ in range(4096):
            file.write(bytes(4096))


class Node:
    def __init__(self, top):
        self.etc, self.lasting, self.volatile = top / "etc", top / "lib", top / "run"
        for folder in (self.etc, self.lasting, self.volatile):
            folder.mkdir(parents=True)
        self.mounts = []
        self.next_job()

    def next_job(self):
        self.undo = Undo(StateDirs(str(self.lasting), str(self.volatile)), "run")

    def mount(self, *folders, size="64k", full=False):
        for folder in folders:
            self._mount(f"-t tmpfs -o size={size} none", folder)
            if full:
                fill(folder)

    def bind(self, source, path):
        self._mount(f"--bind {source}", path)

    def _mount(self, options, path):
        sh(f"mount {options} {path}")
        self.mounts.append(path)

    def attempt(self, module, name, guarded=True, **args):
        preserve = self.undo.preserve if guarded else self.undo.preserve_if_possible
        return run_module(module, {"path": str(self.etc / name), **args}, Context(preserve=preserve))

    def task(self, module, name, **args):
        result = self.attempt(module, name, **args)
        assert result.changed, result.values
        assert not result.failed, result.values

    def edit(self, name, **args):
        self.task("lineinfile", name, line="new", create=True, **args)

    def remove(self, name, **args):
        self.task("file", name, state="absent", **args)

    def assert_restores(self, before):
        self.next_job()
        assert self.undo.restore()[1] == []
        assert snapshot(self.etc) == before


@pytest.fixture
def node(tmp_path):
    node = Node(tmp_path)
    yield node
    for folder in reversed(node.mounts):
        sh(f"umount {folder}")
    sh("chattr -R -f -i -a . || true", tmp_path)


@pytest.fixture(params=["on the same disk", "on another disk"])
def anywhere(request, node):
    """Only on the same disk can the undo keep a hard link."""
    if request.param == "on another disk":
        node.mount(node.lasting, size="64m")
    return node


def test_a_link_comes_back_although_its_target_is_missing(anywhere):
    sh("echo 1 > v1; ln -s v1 current; ln -s nowhere dangling", anywhere.etc)
    before = snapshot(anywhere.etc)
    anywhere.edit("v2")
    anywhere.remove("v1")
    anywhere.task("file", "current", src="v2", state="link")
    anywhere.remove("dangling")
    anywhere.assert_restores(before)


CHANGES = {
    "chmod": lambda node: node.task("file", "f", mode="0700"),
    "chown": lambda node: node.task("file", "f", owner="9"),
    "touch": lambda node: node.task("file", "f", state="touch"),
    "chattr": lambda node: node.task("file", "f", attributes="+i"),
    "replace": lambda node: node.edit("f"),
    "remove": lambda node: node.remove("f"),
    "chmod and replace": lambda node: (node.task("file", "f", mode="0700"), node.edit("f")),
    "both names": lambda node: (node.task("file", "f", mode="0700"), node.remove("g"), node.edit("f")),
    "into a folder": lambda node: (node.remove("f"), node.edit("f/below/file")),
}


@pytest.mark.parametrize("size", [4, LARGE])
@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES.keys())
def test_a_file_keeps_all_that_it_had(anywhere, change, size):
    file = anywhere.etc / "f"
    file.write_bytes(b"x" * size)
    sh("chown 5:6 f; ln f g; chattr +d f", anywhere.etc)
    for name, value in {
        "user.a": b"\0",
        "system.posix_acl_access": ACL,
        "security.capability": NET_RAW,
    }.items():
        os.setxattr(file, name, value)
    file.chmod(0o6750)
    before = snapshot(anywhere.etc)
    change(anywhere)
    anywhere.assert_restores(before)
    assert file.stat().st_nlink == 2


def test_pipes_devices_and_folders_come_back(anywhere):
    sh("mkdir -m 2750 d; mkfifo -m 640 d/pipe; mknod d/null c 1 3; chown 5 d d/pipe", anywhere.etc)
    os.setxattr(anywhere.etc / "d", "system.posix_acl_default", ACL)
    before = snapshot(anywhere.etc)
    anywhere.remove("d")
    anywhere.edit("d")
    anywhere.assert_restores(before)


def test_an_immutable_file_is_immutable_again(anywhere):
    sh(f"head -c {LARGE} /dev/zero > f; chattr +i f; mkdir d", anywhere.etc)
    before = snapshot(anywhere.etc)
    anywhere.task("file", "f", attributes="-i")
    anywhere.edit("f")
    anywhere.edit("d/new")
    anywhere.task("file", "d", attributes="+i")
    anywhere.assert_restores(before)
    assert list(anywhere.lasting.iterdir()) == []


def test_nothing_is_written_through_a_link_that_took_a_folders_place(node):
    sh("mkdir a b; echo a > a/f; echo b > b/f", node.etc)
    before = snapshot(node.etc)
    node.task("file", "a", mode="0700")
    node.remove("a")
    node.task("file", "a", src="b", state="link")
    node.assert_restores(before)


@pytest.mark.parametrize("size", [4, LARGE])
def test_a_bind_mounted_file_is_put_back_in_place(node, size):
    sh(f"head -c {size} /dev/zero > source; touch f", node.etc)
    node.bind(node.etc / "source", node.etc / "f")
    before = snapshot(node.etc)
    node.edit("f", unsafe_writes=True)
    node.assert_restores(before)


def test_a_hard_link_that_cannot_be_found_again_is_named(node):
    node.mount(node.lasting)
    sh("echo old > f; mkdir far; ln f far/g", node.etc)
    node.edit("f")
    assert node.undo.restore() == ([], [f"{node.etc}/f"])
    assert (node.etc / "f").read_text() == "old\n"


def test_a_linked_file_that_a_command_wrote_to_is_named(node):
    sh(f"head -c {LARGE} /dev/zero > f; ln f g", node.etc)
    node.remove("f")
    sh("echo more >> g", node.etc)
    assert node.undo.restore() == ([], [f"{node.etc}/f"])


def test_a_path_is_kept_again_after_another_process_has_rolled_back(node):
    before, worker = snapshot(node.etc), node.undo
    for _ in range(2):
        node.undo = worker
        node.edit("f")
        node.assert_restores(before)


def test_a_damaged_entry_stops_no_other(node):
    sh("echo old | tee a b c > d", node.etc)
    for name in "abcd":
        node.edit(name)
    (index,) = node.lasting.glob("undo/*/index.jsonl")
    a, b, c, d = map(json.loads, index.read_text().splitlines())
    (index.parent / c["copy"]).unlink()
    index.write_text("\n".join(map(json.dumps, [a, b | {"owner": None}, c, [], d])) + '\n{"pa')
    node.next_job()
    node.edit("e")
    restored, lost = node.undo.restore()
    assert [[Path(path).name for path in paths] for paths in (restored, lost)] == [list("ade"), list("bc")]
    assert (node.etc / "a").read_text() == (node.etc / "d").read_text() == "old\n"


def test_an_index_with_only_the_first_releases_fields_is_restored(anywhere):
    etc, store = anywhere.etc, anywhere.lasting / "undo" / b"run".hex()
    store.mkdir(parents=True)
    (store / "c0").write_text("old")
    sh("echo new | tee file large > added", etc)
    was = {"owner": [5, 6], "mode": 0o640, "times": [10**9, 2 * 10**9]}
    entries = {
        "file": {"kind": "file", "copy": "c0", **was},
        "large": {"kind": "attributes", **was},
        "folder/link": {"kind": "link", "target": "nowhere", **was, "mode": 0o777},
        "folder": {"kind": "folder", **was},
        "added": {"kind": "absent"},
        "gone": {"kind": "lost", **was},
    }
    lines = (json.dumps({"version": 1, "path": f"{etc}/{name}", **it}) for name, it in entries.items())
    (store / "index.jsonl").write_text("\n".join(lines) + "\n")
    assert anywhere.undo.restore() == ([f"{etc}/{name}" for name in list(entries)[:-1]], [f"{etc}/gone"])
    assert ((etc / "file").read_text(), os.readlink(etc / "folder/link")) == ("old", "nowhere")
    assert not (etc / "added").exists()
    for name in ("file", "large", "folder"):
        status = (etc / name).stat()
        assert (status.st_uid, stat.S_IMODE(status.st_mode), status.st_mtime) == (5, 0o640, 2)


@pytest.mark.parametrize("trouble", [fill, lambda it: sh(f"mount -o remount,ro {it}")], ids=["full", "ro"])
@pytest.mark.parametrize("midway", [False, True])
def test_the_undo_moves_to_the_volatile_folder(node, trouble, midway):
    node.mount(node.lasting)
    sh("echo old | tee a > b", node.etc)
    before = snapshot(node.etc)
    if midway:
        node.task("file", "a", mode="0600")
    trouble(node.lasting)
    for name in ("a", "b", *(f"new{number}" for number in range(50))):
        node.edit(name)
    assert node.undo.take_warnings() == []
    node.next_job()
    assert node.undo.has_files()
    node.assert_restores(before)
    assert list(node.volatile.iterdir()) == []


@pytest.mark.parametrize("change", [{"state": "absent"}, {"mode": "0600"}, {"state": "touch"}])
def test_with_no_room_anywhere_a_change_is_refused(node, change):
    node.mount(node.lasting, node.volatile, full=True)
    sh("echo old > f", node.etc)
    before = snapshot(node.etc)
    result = node.attempt("file", "f", **change)
    assert result.failed
    assert f"in {node.lasting} (No space left on device), or in {node.volatile}" in result.values["msg"]
    assert "kplay_guard: false" in result.remedy
    assert snapshot(node.etc) == before
    assert not node.undo.has_files()


@pytest.mark.parametrize("keywords", [{}, {"timeout": 30}], ids=["in the worker", "in a fork"])
def test_the_refusal_fails_the_task(node, local, keywords):
    local.begin()
    local.remember()  # An agent that starts clears these folders.
    stores = [local.state_dir / "undo", local.state_dir / "run/undo"]
    for store in stores:
        store.mkdir(parents=True, exist_ok=True)
    node.mount(*stores, full=True)
    outcome = local.task({"copy": {"dest": f"{node.etc}/f", "content": "new"}, **keywords})
    assert outcome.message.startswith(f"refusing to change {node.etc}/f, since its undo cannot be kept")
    assert list(node.etc.iterdir()) == []


def test_the_undo_never_fills_the_volatile_folder(node):
    node.mount(node.lasting, full=True)
    node.mount(node.volatile, size="256k")
    sh("for name in $(seq 80); do echo old > $name; done", node.etc)
    results = [node.attempt("lineinfile", str(name), line="new") for name in range(1, 81)]
    assert (results[0].failed, results[-1].failed) == (False, True)
    assert os.statvfs(node.volatile).f_bavail >= 14


def test_an_unguarded_change_goes_ahead_with_a_warning(node):
    node.mount(node.lasting, node.volatile, full=True)
    node.edit("f", guarded=False)
    (warning,) = node.undo.take_warnings()
    assert f"could not put back {node.etc}/f: " in warning
    assert node.undo.take_warnings() == []
    assert node.undo.restore() == ([], [f"{node.etc}/f"])


def test_a_removal_from_a_full_disk_frees_its_space(node):
    node.mount(node.lasting, size="2m")
    node.mount(node.volatile, full=True)
    (node.lasting / "junk").mkdir()
    fill(node.lasting / "junk")
    node.remove(node.lasting / "junk")
    assert os.statvfs(node.lasting).f_bavail > 400
    assert "junk/fill" in node.undo.take_warnings()[0]
    node.edit("f")


def test_a_file_over_the_budget_is_warned_of(node, monkeypatch):
    monkeypatch.setattr(undo_module, "_COPY_BUDGET", 0)
    node.mount(node.lasting, node.volatile, size="64m")
    node.next_job()
    sh(f"head -c {LARGE} /dev/zero > large; echo old > small", node.etc)
    node.edit("large")
    node.edit("small")
    assert f"{node.etc}/large: a Job copies at most" in node.undo.take_warnings()[0]
    assert node.undo.restore() == ([f"{node.etc}/small"], [f"{node.etc}/large"])


def test_a_file_is_put_back_on_a_disk_that_has_filled(node):
    node.mount(node.etc)
    sh("echo old > f", node.etc)
    node.edit("f")
    fill(node.etc)
    assert node.undo.restore() == ([f"{node.etc}/f"], [])
    assert (node.etc / "f").read_text() == "old\n"


def test_a_disk_with_no_inode_left_is_restored_and_can_be_cleared(node):
    node.mount(node.lasting, size="1m,nr_inodes=40")
    node.etc = node.lasting
    sh("echo old > f; ln -s f link; mkdir junk", node.etc)
    node.edit("f")
    node.task("file", "link", src="junk", state="link")
    sh("touch $(seq 40) 2>/dev/null || true", node.etc / "junk")
    assert node.undo.restore()[1] == []
    assert (node.etc / "link").read_text() == "old\n"
    sh("touch $(seq 40) 2>/dev/null || true", node.etc / "junk")
    node.remove("junk")
    assert os.statvfs(node.etc).f_favail > 30


def random_name(dice):
    return "/".join(dice.choices("abc", k=dice.choice([1, 1, 2, 2, 3])))


def plant(dice, top):
    files = []
    for _ in range(16):
        path = top / random_name(dice)
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            kind = dice.choice(["file", "file", "hard", "folder", "link", "pipe"])
            if kind == "folder":
                path.mkdir()
            elif kind == "link":
                path.symlink_to(random_name(dice))
            elif kind == "pipe":
                os.mkfifo(path)
            elif kind == "hard" and files:
                os.link(dice.choice(files), path, follow_symlinks=False)
            else:
                with open(path, "xb") as file:
                    file.write(b"%d" % dice.randrange(9) * dice.choice([0, 5, 5, LARGE]))
            files.append(path)
            os.lchown(path, dice.choice([0, 5]), dice.choice([0, 6]))
            path.chmod(dice.choice([0o755, 0o600, 0o6755]))
            extras = {"user.a": b"1", "system.posix_acl_access": ACL, "security.capability": NET_RAW}
            for name in dice.sample([*extras, "system.posix_acl_default"], 2):
                os.setxattr(path, name, extras.get(name, ACL))


def random_task(dice, top):
    path, other = (str(top / random_name(dice)) for _ in range(2))
    options = {"mode": "0640", "owner": "7", "group": "8", "attributes": dice.choice(["+i", "-i", "+d"])}
    args = dict(dice.sample(list(options.items()), dice.choice([0, 0, 1, 2])))
    follow = {"follow": dice.random() < 0.5}
    module, more = dice.choice(
        [
            ("file", {"path": path, "state": "absent"}),
            ("file", {"path": path, "state": "absent"}),
            ("file", {"path": path, **follow}),
            ("file", {"path": path, "state": "touch", **follow}),
            ("file", {"path": path, "state": "directory", "recurse": dice.random() < 0.5, **follow}),
            ("file", {"path": path, "state": "link", "src": random_name(dice), "force": True, **follow}),
            ("file", {"path": path, "state": "hard", "src": other, "force": True, **follow}),
            ("lineinfile", {"path": path, "line": str(dice.random()), "create": True}),
            ("blockinfile", {"path": path, "block": "x", "create": True, "unsafe_writes": True}),
            ("_copy", {"dest": path + dice.choice(["", "/"]), "src": other, "remote_src": True, **follow}),
        ]
    )
    return module, args | more


def test_random_tasks_are_undone_or_named(anywhere):
    same_disk, restored = not anywhere.mounts, 0
    for seed in range(int(os.environ.get("KPLAY_UNDO_SEEDS", "40"))):
        dice, top = random.Random(seed), anywhere.etc / str(seed)
        top.mkdir()
        plant(dice, top)
        before = snapshot(top)
        for _ in range(20):
            result = run_module(*random_task(dice, top), Context(preserve=anywhere.undo.preserve))
            assert "exception" not in result.values, (seed, result.values["exception"])
            if dice.random() < 0.1:
                anywhere.next_job()
        put_back, lost = anywhere.undo.restore()
        restored += len(put_back)
        after = snapshot(top)
        # From another disk, a file may come back apart from its other names. Nothing else may be lost.
        parted = {name for path in lost for name in before[path]["names"] if len(before[path]["names"]) > 1}
        assert set(lost) <= (set() if same_disk else parted), seed
        assert differences(before, after) <= parted, seed
        for path in lost:
            assert before[path] | {"names": None} == after[path] | {"names": None}, seed
    assert restored > 100
