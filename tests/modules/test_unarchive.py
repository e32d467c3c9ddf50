import tarfile

from tests.modules.harness import Case, cases, unpack
from tests.support.archives import APP, tar, zipped

LIST = "find . -mindepth 1 | sort | xargs"
UNTOUCHED = {"then": "ls -A", "prints": ""}
PLAIN = tar(("a", b"1"), ("b", b"2"), compression="")  # The second header is at 1024, and the end at 2048.

CASES = {
    "unpacks files, folders and links": unpack(
        tar(*APP),
        {"list_files": True},
        then="stat -c %a app; stat -c '%h %Y' app/run; cat app/link",
        prints="750\n2 0\nrun",
        diff="unpack app/run",
        returns={"files": ["app/", "app/run", "app/doc/readme", "app/link", "app/twin"]},
    ),
    "mends a file of the same size and time": unpack(
        tar(("f", b"new"), compression="xz"),
        given="printf old > f; touch -d @0 f",
        then="cat f",
        prints="new",
    ),
    "strips, excludes and sets attributes": unpack(
        tar(*APP, compression="bz2"),
        {"extra_opts": ["--strip-components", "1"], "exclude": ["doc"], "owner": "nobody", "mode": "go="},
        then="ls | xargs; stat -c '%a %U' run",
        prints="link run twin\n600 nobody\n",
    ),
    "includes and transforms": unpack(
        tar(*APP),
        {"include": ["app/doc"], "extra_opts": [r"--transform=s/^app\/\(.*\)me/x-\1/"]},
        then=LIST,
        prints="./x-doc ./x-doc/read\n",
    ),
    "keeps a link to a folder, as /bin is": unpack(
        tar(("bin", {"type": tarfile.DIRTYPE, "mode": 0o755}), ("bin/x", b"x")),
        {"extra_opts": ["--dereference"]},
        given="mkdir real; ln -s real bin",
        then="readlink bin; cat real/x",
        prints="real\nx",
    ),
    "keeps a newer file": unpack(
        tar(("f", b"old")), {"keep_newer": True}, given="echo new > f", changed=False
    ),
    "unpacks a zip": unpack(zipped("d/x", "x", 0o755), then="stat -c %a d/x", prints="755\n"),
    "reads a zip's name that is marked as UTF-8": unpack(zipped("café", "x", 0o644), then="cat café"),
    "reads a Unix zip's name that is not so marked": unpack(
        zipped("cafXX", "x", 0o644).replace(b"cafXX", "café".encode()), then="cat café"
    ),
    "unpacks an archive on the node": Case(
        "unarchive",
        {"src": "{dir}/a.tar", "dest": "{dir}/out", "remote_src": True},
        given="mkdir out; echo a > f; tar cf a.tar f",
        then="cat out/f",
        prints="a\n",
    ),
    "refuses a path that climbs": unpack(tar(("ok", b""), ("d/../../f", b"")), fails="outside", **UNTOUCHED),
    "refuses a path through its own link": unpack(
        tar(("l", {"type": tarfile.SYMTYPE, "linkname": ".."}), ("l/f", b"")),
        fails="under a link",
        **UNTOUCHED,
    ),
    "refuses a hard link to a stranger": unpack(
        tar(("h", {"type": tarfile.LNKTYPE, "linkname": "other"})), fails="hard link", **UNTOUCHED
    ),
    "unpacks nothing of a cut archive": unpack(tar(*APP)[:-12], fails="cannot read|not a tar", **UNTOUCHED),
    "unpacks nothing if a later header is damaged": unpack(
        PLAIN[:1030] + b"X" + PLAIN[1031:], fails="cannot read the archive.*header is damaged", **UNTOUCHED
    ),
    "unpacks nothing if a later header is cut": unpack(
        PLAIN[:1200], fails="cannot read the archive.*header is damaged", **UNTOUCHED
    ),
    "needs no end mark": unpack(PLAIN[:2048], then=LIST, prints="./a ./b\n"),
    "passes over what follows the end mark": unpack(PLAIN + b"junk" * 200, then=LIST, prints="./a ./b\n"),
    "names what is no archive": unpack(b"<html>", fails="not a tar or zip"),
    "names an unknown option": unpack(tar(*APP), {"extra_opts": ["--acls"]}, fails="`--acls`", **UNTOUCHED),
    "names a missing member": unpack(tar(*APP), {"include": ["nope"]}, fails="not found.*nope"),
}


@cases(CASES)
def test_unarchive(case, local):
    case.run(local)
