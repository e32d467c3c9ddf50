from tests.modules.harness import Case, cases

F = "{dir}/f"
TREE = {"files/t/a": "1", "files/t/sub/b": "2"}

COPY = {
    "writes content": Case(
        "copy",
        {"dest": F, "content": "hi\n", "mode": "0600"},
        then="stat -c %a f; cat f",
        prints="600\nhi\n",
        diff="+hi",
        returns={"checksum": "55ca6286e3e4f4fba5d0448333fa99fc5a404a73", "size": 3},
    ),
    "keeps the old owner and mode": Case(
        "copy",
        {"dest": F, "content": "new"},
        given="echo old > f; chown 12:34 f; chmod 604 f",
        then="stat -c '%a %u %g' f",
        prints="604 12 34\n",
    ),
    "writes data as JSON": Case(
        "copy", {"dest": F, "content": {"a": [1]}}, then="cat f", prints='{"a": [1]}'
    ),
    "summarises binary content": Case(
        "copy",
        {"src": "b", "dest": "{dir}"},
        files={"files/b": b"\0\xff"},
        diff="binary",
        then="wc -c < b",
        prints="2\n",
    ),
    "summarises large content": Case(
        "copy", {"src": "b", "dest": F}, files={"files/b": "x" * 3_000_000}, diff="too large"
    ),
    "makes the folder that a slash asks for": Case(
        "copy",
        {"src": "t/a", "dest": "{dir}/d/e/", "directory_mode": "0700"},
        files=TREE,
        then="stat -c %a d d/e; cat d/e/a",
        prints="700\n700\n1",
    ),
    "copies a folder": Case(
        "copy", {"src": "t", "dest": "{dir}"}, files=TREE, then="cat t/a t/sub/b", prints="12"
    ),
    "copies a folder's content": Case(
        "copy",
        {"src": "t/", "dest": "{dir}/d", "mode": "0600", "directory_mode": "0711"},
        files=TREE,
        then="stat -c %a d/a d/sub d/sub/b",
        prints="600\n711\n600\n",
    ),
    "copies a folder on the node, links as links": Case(
        "copy",
        {"src": "{dir}/s/", "dest": "{dir}/d", "remote_src": True},
        given="mkdir -p s/e; echo x > s/x; chmod 750 s/x; ln -s x s/l",
        then="stat -c %a d/x; readlink d/l; test -d d/e",
        prints="750\nx\n",
    ),
    "preserves the source's mode": Case(
        "copy",
        {"src": "{dir}/s", "dest": F, "remote_src": True, "mode": "preserve"},
        given="echo x > s; chmod 741 s",
        then="stat -c %a f",
        prints="741\n",
    ),
    "leaves a file without force": Case(
        "copy", {"dest": F, "content": "b", "force": False}, given="echo a > f", changed=False
    ),
    "replaces a link": Case(
        "copy",
        {"dest": F, "content": "a"},
        given="printf a > t; ln -s t f",
        then="stat -c %F f",
        prints="regular file\n",
    ),
    "follows a link": Case(
        "copy",
        {"dest": F, "content": "b", "follow": True},
        given="echo a > t; ln -s t f",
        then="cat t",
        prints="b",
    ),
    "backs up": Case(
        "copy", {"dest": F, "content": "b", "backup": True}, given="echo a > f", then="cat f.*~", prints="a\n"
    ),
    "keeps the old file when validation fails": Case(
        "copy",
        {"dest": F, "content": "bad", "validate": "grep -q good %s"},
        given="echo good > f",
        fails="failed to validate",
        then="ls -A; cat f",
        prints="f\ngood\n",
    ),
    "checks the checksum": Case(
        "copy", {"dest": F, "content": "a", "checksum": "00"}, fails="SHA-1 is [0-9a-f]{40}, not 00"
    ),
    "needs the folder": Case("copy", {"dest": "{dir}/no/f", "content": "a"}, fails="does not exist"),
    "will not replace a pipe": Case(
        "copy", {"dest": F, "content": "a"}, given="mkfifo f", fails="not a file"
    ),
}

TEMPLATE = {
    "renders": Case(
        "template",
        {"src": "t.j2", "dest": F},
        files={"templates/t.j2": "{% for n in ns %}\n{{ n }}\n{% endfor %}\n{{ template_destpath }}\n"},
        keywords={"vars": {"ns": [1, 2]}},
        then="cat f",
        prints="1\n2\n{dir}/f\n",
        diff="+2",
    ),
    "takes delimiters, newlines and an encoding": Case(
        "template",
        {
            "src": "t.j2",
            "dest": F,
            "variable_start_string": "[[",
            "variable_end_string": "]]",
            "newline_sequence": "\\r\\n",
            "output_encoding": "latin-1",
        },
        files={"templates/t.j2": "é[[ 1 + 1 ]]\n"},
        then="od -An -tx1 f",
        prints=" e9 32 0d 0a\n",
    ),
    "writes nothing for an undefined name": Case(
        "template",
        {"src": "t.j2", "dest": F},
        files={"templates/t.j2": "{{ nope }}"},
        fails="nope",
        then="ls",
        prints="",
    ),
    "assembles on the node": Case(
        "assemble",
        {"src": "{dir}/d", "dest": F, "delimiter": "--", "regexp": "^[0-9]"},
        given="mkdir d; printf b > d/2; echo a > d/1; echo c > d/3; echo x > d/x",
        then="cat f",
        prints="a\n--\nb\n--\nc\n",
        diff="+--",
    ),
    "assembles from the controller": Case(
        "assemble",
        {"src": "d", "dest": F, "remote_src": False, "ignore_hidden": True},
        files={"files/d/b": "2\n", "files/d/a": "1\n", "files/d/.c": "3\n"},
        then="cat f",
        prints="1\n2\n",
    ),
}

FETCH = {
    "saves under the node's name": Case(
        "fetch", {"src": F, "dest": "{dir}/out"}, given="echo a > f", then="cat out/*{dir}/f", prints="a\n"
    ),
    "saves a file of several pieces": Case(
        "fetch",
        {"src": F, "dest": "{dir}/out/", "flat": True},
        given="head -c 4194304 /dev/urandom > f",
        then="cmp f out/f",
    ),
    "may pass over a missing file": Case(
        "fetch", {"src": F, "dest": "{dir}/out", "fail_on_missing": False}, changed=False
    ),
    "stays in its folder": Case(
        "fetch",
        {"src": "/../..{dir}/f", "dest": "{dir}/a/b"},
        given="echo a > f",
        fails="outside",
        then="ls",
        prints="f\n",
    ),
    "is not steered by a fact in dest": Case(
        "fetch",
        {"src": F, "dest": "{dir}/out/{{ reported_name }}", "flat": True},
        keywords={"vars": {"reported_name": "../other"}},
        given="echo a > f",
        fails="outside",
        then="ls",
        prints="f\n",
    ),
    "may climb from the playbook": Case(
        "fetch",
        {"src": F, "dest": "{{ playbook_dir }}/../fetched", "flat": True},
        given="echo a > f",
        then="cat ../fetched",
        cleanup="rm ../fetched",
    ),
    "follows no link out of its folder": Case(
        "fetch",
        {"src": F, "dest": "{dir}/out/", "flat": True},
        given="echo a > f; echo mine > other; mkdir out; ln -s ../other out/f",
        fails="outside",
        then="cat other",
        prints="mine\n",
    ),
}


@cases(COPY)
def test_copy(case, local):
    case.run(local)


@cases(TEMPLATE)
def test_template_and_assemble(case, local):
    case.run(local)


@cases(FETCH)
def test_fetch(case, local):
    case.run(local)
