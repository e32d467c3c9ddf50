"""What each release stored is read whole."""

import fcntl
import json
import os
import shutil
import stat
from dataclasses import asdict

import pytest

from runner.agent.state.hold import this_boot
from runner.agent.state.storage import StateDirs
from runner.agent.undo.undo import Undo
from runner.kube.nodes.cordons import owner_of
from runner.kube.nodes.records import records_on
from runner.kube.nodes.scale_down_protection import ProtectingRun
from runner.model.hosts import Node
from runner.report.files import report_writer
from tests.release.checkout import CURRENT, PLAYBOOKS, output
from tests.release.pin import TREE
from tests.support.rig import Rig


def without_version(text):
    return {name: value for name, value in json.loads(text).items() if name != "version"}


def test_a_node_s_record_marks_and_cordon(pinned):
    node = json.loads((pinned / "node.json").read_text())
    stored = node["metadata"]["annotations"]
    ((key, record),) = records_on(Node.from_object(node)).items()
    assert asdict(record).items() >= without_version(stored[key]).items()
    assert asdict(ProtectingRun.read(stored)).items() >= without_version(stored["kplay.io/marks"]).items()
    assert owner_of(node) == "cordon"


def test_the_owed_handlers_run(pinned, tmp_path):
    (tmp_path / "state-a").mkdir()
    shutil.copy(pinned / "state/debts.json", tmp_path / "state-a")
    play = (PLAYBOOKS / "play.yml").read_text()
    handlers_only = play[: play.index("  tasks:")] + play[play.index("  handlers:") :]
    assert Rig(tmp_path).run(handlers_only).steps() == ["Restart: ok", "Reload: ok"]
    assert not (tmp_path / "state-a/debts.json").exists()


@pytest.mark.parametrize("name", ["run/lease.json", "lease.json"])
def test_a_lease_holds_until_its_time_is_up(pinned, tmp_path, name):
    lease = json.loads((pinned / "state" / name).read_text())
    with open("/proc/uptime") as file:
        now = float(file.read().split()[0])

    def answer_after(seconds):
        (tmp_path / "run").mkdir(exist_ok=True)
        (tmp_path / name).write_text(json.dumps(lease | {"boot": this_boot()[0], "from": now - seconds}))
        return output(CURRENT.hold(tmp_path, "today"))

    assert "run {id} of {user} ({playbook})".format(**lease) in answer_after(0)
    assert answer_after(lease["seconds"] + 1) == "held\n"


def test_the_holder_is_named(pinned, tmp_path):
    (tmp_path / "run").mkdir()
    with open(shutil.copy(pinned / "state/run/hold", tmp_path / "run")) as hold:
        fcntl.flock(hold, fcntl.LOCK_EX)
        answer = output(CURRENT.hold(tmp_path, "today"))
        assert "run {id} of {user} ({playbook})".format(**json.load(hold)) in answer


def test_the_undo_index_puts_every_path_back(pinned, tmp_path):
    tree, state = tmp_path / "tree", shutil.copytree(pinned / "state", tmp_path / "state")
    (index,) = state.glob("undo/*/index.jsonl")
    moved = index.read_text().replace(TREE, str(tree))
    index.write_text(moved.replace('"owner":[0,0]', f'"owner":[{os.getuid()},{os.getgid()}]'))
    entries = list(map(json.loads, moved.splitlines()))
    (tree / "folder").mkdir(0o700, parents=True)
    (tree / "edited").write_text("new\n")
    (tree / "added").write_text("new\n")
    (tree / "link").symlink_to("added")

    restored, *_ = Undo(StateDirs.under(str(state)), bytes.fromhex(index.parent.name).decode()).restore()

    assert sorted(restored) == sorted(entry["path"] for entry in entries)
    texts = {path.name: path.is_file() and path.read_text() for path in tree.iterdir()}
    assert texts == {"edited": "old\n", "removed": "gone\n", "link": "old\n", "folder": False}
    for entry in entries:
        if entry["kind"] in ("file", "folder"):
            status = os.stat(entry["path"])
            assert (stat.S_IMODE(status.st_mode), status.st_mtime_ns) == (entry["mode"], entry["times"][1])


@pytest.mark.parametrize("name", ["report.xml", "report.html"])
def test_the_report_is_drawn_with_every_task(pinned, tmp_path, name):
    report = json.loads((pinned / "report.json").read_text())
    report_writer(tmp_path / name)(report, [])
    drawn = (tmp_path / name).read_text()
    assert [task["name"] for task in report["plays"][0]["tasks"] if task["name"] not in drawn] == []
    assert "Failed as requested from task" in drawn
