import shlex

from tests.modules.harness import Case, cases

BEGIN, END = "# BEGIN ANSIBLE MANAGED BLOCK\n", "# END ANSIBLE MANAGED BLOCK\n"


def edit(module, before, after, /, fails=None, **args):
    return Case(
        module,
        {"path": "{dir}/f", **args},
        given="" if before is None else f"printf %s {shlex.quote(before)} > f",
        changed=before != after,
        fails=fails,
        then="cat f" if after is not None else "test ! -e f",
        prints=after,
    )


EDITS = {
    "block: an empty one still creates the file": edit("blockinfile", None, "", block="", create=True),
    "line: appends after an unended line": edit("lineinfile", "a", "a\nb\n", line="b"),
    "line: replaces the last match": edit("lineinfile", "a=1\na=2\n", "a=1\na=3\n", regexp="^a=", line="a=3"),
    "line: replaces the first": edit(
        "lineinfile", "a=1\na=2\n", "a=3\na=2\n", search_string="a=", line="a=3", firstmatch=True
    ),
    "line: goes after its anchor": edit("lineinfile", "a\nc\n", "a\nb\nc\n", line="b", insertafter="^a"),
    "line: goes first": edit("lineinfile", "b\n", "a\nb\n", line="a", insertbefore="BOF"),
    "line: fills back-references": edit(
        "lineinfile", "k=1\n", "k=1 x\n", regexp=r"^(k=\d)$", line=r"\1 x", backrefs=True
    ),
    "line: back-references need a match": edit(
        "lineinfile", "a\n", "a\n", regexp="(z)", line=r"\1", backrefs=True
    ),
    "line: removes every match": edit("lineinfile", "a\nb\na\n", "b\n", regexp="a", state="absent"),
    "line: creates": edit("lineinfile", None, "a\n", line="a", create=True),
    "line: needs the file": edit("lineinfile", None, None, line="a", fails="does not exist"),
    "line: names a bad pattern": edit(
        "lineinfile", "a\n", "a\n", line="a", regexp="(", fails="`regexp` is not"
    ),
    "line: validates": edit("lineinfile", "a\n", "a\n", line="b", validate="false %s", fails="validate"),
    "line: edits through a link": Case(
        "lineinfile",
        {"path": "{dir}/l", "line": "b"},
        given="echo a > f; ln -s f l",
        then="readlink l; cat f",
        prints="f\na\nb\n",
        diff="+b",
    ),
    "block: inserts": edit("blockinfile", "a\nc\n", f"a\n{BEGIN}b\n{END}c\n", block="b", insertbefore="^c"),
    "block: updates in place": edit("blockinfile", f"{BEGIN}a\n{END}z\n", f"{BEGIN}b\n{END}z\n", block="b\n"),
    "block: removes": edit("blockinfile", f"a\n{BEGIN}b\n{END}", "a\n", state="absent"),
    "block: keeps its distance": edit(
        "blockinfile",
        "a\nc\n",
        f"a\n\n{BEGIN}b\n{END}\nc\n",
        block="b",
        insertafter="a",
        prepend_newline=True,
        append_newline=True,
    ),
    "replace: all matches": edit("replace", "a1\na2\n", "1b\n2b\n", regexp=r"^a(\d)$", replace=r"\1b"),
    "replace: between bounds": edit(
        "replace", "x<x>x", "x<y>x", regexp="x", replace="y", after="<", before=">"
    ),
    "replace: bounds that are not there": edit("replace", "x", "x", regexp="x", after="<"),
    "replace: names a bad reference": edit(
        "replace", "x", "x", regexp="x", replace=r"\2", fails="back-reference"
    ),
    "ini: creates": edit("ini_file", None, "\n[s]\na = 1\n", section="s", option="a", value="1"),
    "ini: revives a comment": edit(
        "ini_file", "[s]\n#a=0\n", "[s]\na=1\n", section="s", option="a", value=1, no_extra_spaces=True
    ),
    "ini: adds before the gap": edit(
        "ini_file", "[s]\na = 1\n\n[t]\n", "[s]\na = 1\nb = 2\n\n[t]\n", section="s", option="b", value="2"
    ),
    "ini: several values": edit(
        "ini_file", "[s]\na = 1\na = 2\n", "[s]\na = 3\na = 2\n", section="s", option="a", values=["2", "3"]
    ),
    "ini: removes a section": edit("ini_file", "[s]\na = 1\n[t]\n", "[t]\n", section="s", state="absent"),
    "ini: picks among sections": edit(
        "ini_file",
        "[p]\nk = 1\n[p]\nk = 2\n",
        "[p]\nk = 1\n[p]\nk = 2\na = x\n",
        section="p",
        option="a",
        value="x",
        section_has_values=[{"option": "k", "value": "2"}],
    ),
    "ini: needs a value": edit("ini_file", "", "", option="a", fails="needs `value`"),
}


@cases(EDITS)
def test_edit(case, local):
    case.run(local)
