import os
import random
import stat

import pytest

from runner.agent.attached import tree
from runner.agent.protocol.frames import ProtocolError, encode
from runner.agent.result import Failure


def picture(folder):
    def entry(path):
        status = path.lstat()
        content = os.readlink(path) if path.is_symlink() else path.is_file() and path.read_bytes()
        return status.st_mode, status.st_mtime_ns, content

    return {path.relative_to(folder): entry(path) for path in folder.rglob("*")}


def test_a_folder_goes_there_and_back(here):
    source = here.write("source/sub/a b\n\udcff", "text").parent.parent
    (source / "large").write_bytes(random.Random(1).randbytes(9_000_000))
    (source / "large").chmod(0o751)
    (source / "empty").mkdir()
    (source / "sub/link").symlink_to("../large")
    assert here("cp", "source", "a:there").out == "ok: [a]\n  2 files, 9.0 MB\n"
    assert here("cp", "-l", "a,b", ":there", "back").code == 0
    for copy in ("there", "back/a/there", "back/b/there"):
        assert picture(here.folder / copy) == picture(source)


@pytest.mark.parametrize("members", ["", "b", "a\nb"])
def test_a_node_goes_before_a_group_of_its_name(here, members):
    here.write("groups", f"[a]\n{members}\n[one]\nb\n")
    for name, host in {"a": "a", "one": "b"}.items():
        ran = here("cp", "-i", "inventory", "-i", "groups", "groups", f"{name}:there")
        assert ran.out.startswith(f"ok: [{host}]\n"), ran


def test_a_file_that_is_there_keeps_its_mode(here):
    here.write("new", "new")
    (old := here.write("old", "old")).chmod(0o640)
    assert here("cp", "new", "a:old").code == 0
    assert (old.read_text(), stat.S_IMODE(old.stat().st_mode)) == ("new", 0o640)


@pytest.mark.parametrize(
    ("args", "code", "said"),
    [
        (["a:absent", "out/"], 2, "absent: No such file"),
        (["a:inventory", "absent/out"], 2, "on this machine, "),
        (["inventory", "a:absent/out"], 2, "absent/out: No such file"),
        (["absent", "a:out"], 1, "no file or folder 'absent'"),
        (["a:x", "b:out"], 1, "exactly one"),
        ([":inventory", "out"], 1, "with -l"),
        (["all:inventory", "out"], 1, "takes one node"),
    ],
)
def test_a_failure_is_named_and_leaves_nothing(here, args, code, said):
    ran = here("cp", *args)
    assert ran.code == code and said in ran.text, ran
    assert os.listdir(here.folder) == ["inventory"]


def entry(kind, name, **more):
    return {"type": kind, "name": name, "mode": 0o6755, "mtime": 0, **more}


END = {"type": "end"}


def receive(place, *frames):
    warnings = []
    receiver = tree.Receiver(str(place), warnings.append, trusted=False)
    try:
        receiver.feed(b"".join(map(encode, frames)))
        receiver.finish()
    finally:
        receiver.close()
    return warnings


@pytest.mark.parametrize(
    "frames",
    [
        [entry("file", "../out"), END, END],
        [entry("folder", ".."), entry("file", "out"), END, END, END],
        [END, entry("file", "out"), END],
        [entry("link", "in", target="."), entry("folder", "in"), END, END],
        [entry("file", "half"), {"type": "data", "data": b"half"}],
    ],
)
def test_a_node_cannot_choose_where_files_go(tmp_path, frames):
    with pytest.raises((ProtocolError, Failure)):
        receive(tmp_path / "copy", entry("folder", "../other"), *frames)
    assert os.listdir(tmp_path) == ["copy"] and not any(path.is_file() for path in tmp_path.rglob("*"))


def test_a_node_gets_no_set_id_bit_and_no_link_that_leads_out(tmp_path):
    links = [entry("link", "link", target=target) for target in ("/etc", "../x", "file/../..")]
    warnings = receive(tmp_path / "copy", entry("folder", ""), entry("file", "file"), END, *links, END)
    assert len(warnings) == 3 and os.listdir(tmp_path / "copy") == ["file"]
    assert stat.S_IMODE((tmp_path / "copy/file").stat().st_mode) == 0o755
