from tests.modules.harness import Case, cases

F = "{dir}/f"

FILE = {
    "makes each missing folder with the mode": Case(
        "file",
        {"path": "{dir}/a/b", "state": "directory", "mode": "0750", "owner": "nobody"},
        then="stat -c '%a %U' a a/b",
        prints="750 nobody\n750 nobody\n",
        returns={"state": "directory", "mode": "0750", "owner": "nobody"},
        diff="+state: directory",
    ),
    "keeps setuid through a change of owner": Case(
        "file",
        {"path": F, "owner": "1234", "mode": "4755"},
        given="touch f; chmod 4755 f",
        then="stat -c '%a %u' f",
        prints="4755 1234\n",
        diff="+owner: 1234",
    ),
    "recurses, and X spares plain files": Case(
        "file",
        {"path": "{dir}/d", "recurse": True, "mode": "u=rwX,go="},
        given="mkdir -p d/e; touch d/e/f; ln -s .. d/e/up",
        then="stat -c %a d d/e d/e/f",
        prints="700\n700\n600\n",
    ),
    "removes a tree": Case(
        "file",
        {"path": "{dir}/d", "state": "absent"},
        given="mkdir -p d/e; touch d/e/f",
        then="ls",
        prints="",
    ),
    "removes a link, not what it names, even with a slash": Case(
        "file",
        {"path": "{dir}/l/", "state": "absent"},
        given="mkdir d; touch d/f; ln -s d l",
        then="ls . d",
        prints=".:\nd\n\nd:\nf\n",
    ),
    "finds nothing to remove": Case("file", {"path": F, "state": "absent"}, changed=False),
    "repoints a link": Case(
        "file",
        {"dest": "{dir}/l", "src": "b", "state": "link"},
        given="touch a b; ln -s a l",
        then="readlink l",
        prints="b\n",
        diff="+link: b",
    ),
    "forces a link over a file": Case(
        "file",
        {"dest": F, "src": "/nowhere", "state": "link", "force": True},
        given="touch f",
        then="readlink f",
        prints="/nowhere\n",
    ),
    "makes a hard link": Case(
        "file",
        {"dest": "{dir}/h", "src": F, "state": "hard"},
        given="touch f",
        then="stat -c %h f",
        prints="2\n",
    ),
    "touches each time": Case("file", {"path": F, "state": "touch"}, changes_again=True, then="test -f f"),
    "touches once when times are preserved": Case(
        "file",
        {"path": F, "state": "touch", "access_time": "preserve", "modification_time": "preserve"},
        then="test -f f",
    ),
    "sets a time": Case(
        "file",
        {"path": F, "modification_time": "202001020304.05"},
        given="touch f",
        then="date -r f '+%F %T'",
        prints="2020-01-02 03:04:05\n",
    ),
    "will not link over a file": Case(
        "file", {"dest": F, "src": "/", "state": "link"}, given="touch f", fails="is not a symbolic link"
    ),
    "will not turn a file into a link to itself": Case(
        "file",
        {"dest": "{dir}/bin/f", "src": "{dir}/usr/f", "state": "link", "force": True},
        given="mkdir usr; ln -s usr bin; echo kept > usr/f",
        fails="lead to itself",
        then="cat bin/f",
        prints="kept\n",
    ),
    "will not point a link at a link to it": Case(
        "file",
        {"dest": F, "src": "other", "state": "link"},
        given="echo kept > real; ln -s real f; ln -s f other",
        fails="lead to itself",
        then="cat f",
        prints="kept\n",
    ),
    "points a link at another link to the same file": Case(
        "file",
        {"dest": F, "src": "other", "state": "link"},
        given="touch real; ln -s real f; ln -s real other",
        then="readlink f",
        prints="other\n",
    ),
    "does not create a file": Case("file", {"path": F, "mode": "0600"}, fails="is absent"),
    "names a bad mode": Case("file", {"path": F, "mode": "rw"}, given="touch f", fails="octal or symbolic"),
    "makes no folder for an unknown user": Case(
        "file",
        {"path": F, "state": "directory", "owner": "no-such"},
        fails="user no-such",
        then="ls",
        prints="",
    ),
    "refuses an empty path": Case("file", {"path": "", "state": "absent"}, fails="is empty"),
}

LOOKING = {
    "stat of a file": Case(
        "stat",
        {"path": F, "checksum_algorithm": "md5"},
        given="printf abc > f; chmod 640 f",
        changed=False,
        returns={
            "stat": {
                "exists": True,
                "mode": "0640",
                "size": 3,
                "rgrp": True,
                "roth": False,
                "mimetype": "text/plain",
                "checksum": "900150983cd24fb0d6963f7d28e17f72",
            }
        },
    ),
    "stat of a dangling link": Case(
        "stat",
        {"path": F},
        given="ln -s gone f",
        changed=False,
        returns={"stat": {"islnk": True, "lnk_target": "gone", "lnk_source": "{dir}/gone"}},
    ),
    "stat does not open a pipe": Case(
        "stat", {"path": F}, given="mkfifo f", changed=False, returns={"stat": {"isfifo": True}}
    ),
    "stat of nothing": Case("stat", {"path": F}, changed=False, returns={"stat": {"exists": False}}),
    "find applies every condition": Case(
        "find",
        {"paths": "{dir}", "patterns": "*.log", "recurse": True, "size": "2", "age": "1d", "contains": "b"},
        given="mkdir d; for f in d/a.log .b.log c.txt; do echo bb > $f; done; echo aa > e.log; touch f.log;"
        "touch -d 2020-01-01 d/* .b.log *.*; echo bb > new.log",
        changed=False,
        returns={"matched": 1, "examined": 7},
    ),
    "find survives a loop of links": Case(
        "find",
        {"paths": "{dir}", "recurse": True, "follow": True},
        given="mkdir d; touch d/f; ln -s .. d/up",
        changed=False,
        returns={"matched": 1},
    ),
    "find names a bad age": Case("find", {"paths": "{dir}", "age": "old"}, fails="`age` must be"),
    "slurp of any bytes": Case(
        "slurp", {"src": F}, given=r"printf '\377\0' > f", changed=False, returns={"content": "/wA="}
    ),
    "slurp of a kernel setting": Case(
        "slurp", {"src": "/proc/sys/kernel/ostype"}, changed=False, returns={"content": "TGludXgK"}
    ),
    "slurp of a folder": Case("slurp", {"src": "{dir}"}, fails="a folder, not a file"),
    "tempfile is private": Case(
        "tempfile",
        {"path": "{dir}", "state": "directory", "prefix": "p", "suffix": ".s"},
        changes_again=True,
        then="stat -c %a p*.s",
        prints="700\n",
    ),
}


@cases(FILE)
def test_file(case, local):
    case.run(local)


@cases(LOOKING)
def test_looking(case, local):
    case.run(local)
