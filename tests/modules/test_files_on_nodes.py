"""The file modules inside a real host, where the image's libraries are out of reach and disks fill."""

import pytest

from tests.modules.harness import Case, cases, unpack
from tests.support.archives import APP, tar

pytestmark = pytest.mark.cluster

SMALL_DISK = "mkdir m; mount -t tmpfs -o size=64k none m; echo old > m/f"
WHOLE = {"then": "ls -A m; cat m/f", "prints": "f\nold\n", "cleanup": "umount m"}
BOUND = {"given": "echo old > real; touch f; mount --bind real f", "then": "cat real", "cleanup": "umount f"}

CASES = {
    "a full disk": Case(
        "copy",
        {"dest": "{dir}/m/f", "content": "x" * 100_000},
        given=SMALL_DISK,
        fails="m/f: No space",
        **WHOLE,
    ),
    "a read-only disk": Case(
        "lineinfile",
        {"path": "{dir}/m/f", "line": "x"},
        given=f"{SMALL_DISK}; mount -o remount,ro m",
        fails="m/f: Read-only",
        **WHOLE,
    ),
    "a mount under a folder to remove": Case(
        "file", {"path": "{dir}", "state": "absent"}, given=SMALL_DISK, fails="is mounted at", **WHOLE
    ),
    "a bind mount": Case(
        "copy", {"dest": "{dir}/f", "content": "new"}, fails="mount point", prints="old\n", **BOUND
    ),
    "a bind mount, in place": Case(
        "copy", {"dest": "{dir}/f", "content": "new", "unsafe_writes": True}, prints="new", **BOUND
    ),
    "flags": Case(
        "copy",
        {"dest": "{dir}/m/f", "content": "x", "attributes": "+i"},
        given=SMALL_DISK,
        then="touch -c m/f 2>/dev/null || echo immutable",
        prints="immutable\n",
        cleanup="umount m",
    ),
    "an xz archive": unpack(
        tar(*APP, compression="xz"), {"owner": "nobody"}, then="stat -c %U app/run", prints="nobody\n"
    ),
    "a download": Case(
        "get_url",
        {"url": "file://{dir}/s", "dest": "{dir}/f"},
        given="echo a > s",
        then="cat f",
        prints="a\n",
    ),
}


@cases(CASES)
def test_on_a_node(case, on_node):
    case.run(on_node("debian"))
