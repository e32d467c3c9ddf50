"""The hold, the pending handlers and the files kept for a rollback."""

import asyncio
import json
import os
import shutil
from dataclasses import asdict, replace

import pytest

from runner.agent.context import Context
from runner.agent.dispatch import run_module
from runner.agent.state.pending_handlers import PendingHandlers
from runner.agent.state.storage import StateDirs
from runner.agent.undo.history import UndoHistory
from runner.agent.undo.undo import Undo
from runner.model.calls import CloseReason
from runner.model.errors import Unreachable
from tests.support.local_agents import (
    BRISK,
    PING,
    RUN,
    FaultyAgent,
    agent,
    copy,
    in_loop,
    results,
    shell,
)
from tests.support.waiting import until

OTHER = replace(RUN, id="run-2", user="bob", hold_timeout=20)
HASTY = replace(OTHER, hold_timeout=0)


async def open_and_close(state_dir, run, **options):
    async with agent(run=run, state_dir=state_dir, **options) as connection:
        return connection.pending_handlers


@in_loop
async def test_a_second_run_waits_and_names_the_holder(tmp_path):
    said = []
    async with agent(state_dir=tmp_path):
        with pytest.raises(Unreachable, match=r"held by run run-1 of alice \(site.yml\)"):
            await open_and_close(tmp_path, HASTY)
        await open_and_close(tmp_path, replace(HASTY, check=True))
        second = asyncio.create_task(open_and_close(tmp_path, OTHER, progress=said.append))
        await until(lambda: said)
        assert not second.done()
    await second
    assert said == ["waiting for run run-1 of alice (site.yml), which holds the node"]


@pytest.mark.parametrize("close_reason", [CloseReason.NEXT_JOB, CloseReason.REBOOT])
@in_loop
async def test_the_hold_lasts_from_one_job_to_the_next(tmp_path, close_reason):
    async with agent(state_dir=tmp_path) as connection:
        await connection.close(close_reason)
    with pytest.raises(Unreachable, match="held by run run-1"):
        await open_and_close(tmp_path, HASTY)
    await open_and_close(tmp_path, replace(RUN, hold_timeout=0))
    await open_and_close(tmp_path, HASTY)


@pytest.mark.parametrize("death", ["between jobs", "agent killed", "controller gone"])
@in_loop
async def test_a_dead_holder_blocks_nobody(tmp_path, death):
    endpoint = FaultyAgent()
    timing = BRISK._replace(job_lease=0.3, silence=0.5, closing=0.1)
    async with agent(endpoint, state_dir=tmp_path, timing=timing) as connection:
        if death == "between jobs":
            await connection.close(CloseReason.NEXT_JOB)
        elif death == "agent killed":
            endpoint.process.kill()
        else:
            await endpoint.take_down()
        assert await open_and_close(tmp_path, OTHER) == ()


@in_loop
async def test_pending_handlers_follow_changes_and_leave_no_file_once_cleared(tmp_path):
    async with agent(state_dir=tmp_path) as connection:
        await results(
            connection,
            shell("true", notifies=("changed", "paid")),
            replace(PING, notifies=("unchanged",)),
            shell("false", notifies=("failed",), clears=("paid",), continue_on_failure=True),
            copy(b"", tmp_path / "file", notifies=("predicted",), check=True),
        )
        await connection.amend_pending_handlers(add=["by hand"])
    assert json.loads((tmp_path / "debts.json").read_text()) == {
        "version": 1,
        "debts": ["changed", "by hand"],
    }
    async with agent(state_dir=tmp_path, run=OTHER) as connection:
        assert connection.pending_handlers == ("changed", "by hand")
        await connection.amend_pending_handlers(clear=connection.pending_handlers)
    assert not (tmp_path / "debts.json").exists()


@in_loop
async def test_pending_handlers_are_noted_in_the_volatile_folder_while_the_other_takes_none(tmp_path):
    (lasting := tmp_path / "debts.json").write_text('{"version": 1, "debts": ["old", "older"]}')
    dirs = StateDirs.under(str(tmp_path))
    handlers = PendingHandlers(dirs, writable=True)
    lasting.rename(aside := tmp_path / "aside")
    lasting.mkdir()  # Which no file can replace.
    assert handlers.amend(add=["new"], clear=["old"]) == []
    lasting.rmdir()
    aside.rename(lasting)
    async with agent(state_dir=tmp_path) as connection:
        assert connection.pending_handlers == ("older", "new")
        await connection.amend_pending_handlers(clear=["older"])
    assert [json.loads(path.read_text())["debts"] for path in tmp_path.rglob("debts.json")] == [["new"]]
    assert lasting.exists()


def test_a_task_warns_if_neither_folder_takes_its_pending_handlers(tmp_path):
    (file := tmp_path / "file").touch()
    (warning,) = PendingHandlers(StateDirs.under(str(file)), writable=True).amend(add=["restart"])
    assert "no later one runs them" in warning


@in_loop
async def test_a_dry_run_reads_pending_handlers_and_writes_nothing(tmp_path):
    state = tmp_path / "state"
    state.mkdir()
    (state / "debts.json").write_text(text := '{"version": 1, "debts": ["owed"]}')
    async with agent(state_dir=state, run=replace(RUN, check=True)) as connection:
        assert connection.pending_handlers == ("owed",)
        await connection.call(copy(b"", tmp_path / "file", notifies=("new",), clears=("owed",), check=True))
        await connection.close(CloseReason.NEXT_JOB)
    assert [(path.name, path.read_text()) for path in state.iterdir()] == [("debts.json", text)]


@pytest.mark.parametrize(
    ("text", "explanation"),
    [('{"version": 1, "debts": ["cut sh', "damaged"), ('{"version": 2, "owed": {}}', "newer kplay")],
)
@in_loop
async def test_an_unreadable_file_of_pending_handlers_is_explained_and_kept(tmp_path, text, explanation):
    (tmp_path / "debts.json").write_text(text)
    async with agent(state_dir=tmp_path) as connection:
        await connection.call(shell("true", notifies=("new",)))
        (notice,) = await connection.close()
    assert explanation in notice
    assert text in [path.read_text() for path in tmp_path.glob("debts.json*")]


@in_loop
async def test_old_files_are_kept_across_jobs_and_no_longer_than_the_run(tmp_path):
    (file := tmp_path / "file").write_text("old")
    async with agent(state_dir=tmp_path) as connection:
        await connection.call(copy(b"new", file, timeout=30))
        await connection.close(CloseReason.NEXT_JOB)
    assert "old" in [path.read_text() for path in tmp_path.glob("undo/*/*")]
    await open_and_close(tmp_path, RUN)
    assert not (tmp_path / "undo").exists()


def snapshot(folder):
    return {
        path: (
            path.lstat().st_mode,
            os.readlink(path) if path.is_symlink() else path.is_file() and path.read_bytes(),
        )
        for path in folder.rglob("*")
    }


def test_a_large_file_is_not_linked_for_a_change_of_attributes(tmp_path):
    (tmp_path / "etc").mkdir()
    large, places = tmp_path / "etc/large", StateDirs.under(str(tmp_path / "state"))
    large.write_bytes(bytes(2**20))
    before = snapshot(large.parent)
    context = Context(preserve=Undo(places, "run").preserve)
    for mode in ("0700", "0600"):
        result = run_module("file", {"path": str(large), "mode": mode}, context)
        assert (result.changed, result.values["state"], large.stat().st_nlink) == (True, "file", 1)

    next_job = Undo(places, "run")
    assert run_module(
        "file", {"path": str(large), "state": "absent"}, Context(preserve=next_job.preserve)
    ).changed
    assert next_job.restore() == ([str(large)], [])
    assert snapshot(large.parent) == before


def test_undo_puts_back_every_kind_of_change(tmp_path):
    etc, places = tmp_path / "etc", StateDirs.under(str(tmp_path / "state"))
    (etc / "folder").mkdir(mode=0o750, parents=True)
    (etc / "folder/file").write_text("inner")
    (etc / "edited").write_text("first")
    (etc / "large").write_bytes(bytes(2**20))
    (etc / "link").symlink_to("edited")
    before, inode = snapshot(etc), (etc / "large").stat().st_ino

    undo = Undo(places, "run")
    for name in ("edited", "large", "link", "folder/file", "folder", "new", "new/file"):
        undo.preserve(str(etc / name))
    (etc / "edited").write_text("second")
    (etc / "large").chmod(0o700)
    for name in ("large", "link", "folder/file"):
        (etc / name).unlink()
    (etc / "folder").rmdir()
    (etc / "link").write_text("now a file")
    (etc / "new").mkdir()
    (etc / "new/file").touch()
    next_job = Undo(places, "run")
    next_job.preserve(str(etc / "edited"))
    (etc / "edited").write_text("third")

    restored, lost = next_job.restore()
    assert (len(restored), lost) == (7, [])
    assert snapshot(etc) == before
    assert (etc / "large").stat().st_ino == inode


def history_of(folder, run):
    return UndoHistory(StateDirs.under(str(folder)), asdict(run))


@in_loop
async def test_the_old_files_of_an_unfinished_run_stay_until_its_playbook_finishes(tmp_path):
    file, edited, large = (tmp_path / name for name in ("file", "edited", "large"))
    for path, content in ((file, b"old"), (edited, b"old"), (large, bytes(2**20))):
        path.write_bytes(content)
    async with agent(state_dir=tmp_path) as connection:
        await results(connection, *(copy(b"new", path) for path in (file, edited, large)))
        await connection.close(CloseReason.UNFINISHED)
    assert max(path.stat().st_size for path in tmp_path.glob("undo/*/*")) < 2**20
    async with agent(state_dir=tmp_path, run=replace(OTHER, playbook="other.yml")):
        edited.write_text("by hand")

    shutil.copytree(tmp_path / "undo", tmp_path / "saved")
    _, (whose, restore) = history_of(tmp_path, OTHER).rollbacks()
    assert (whose, restore()) == ("the unfinished run run-1", ([str(file)], [str(edited), str(large)]))
    assert [path.read_text() for path in (file, edited, large)] == ["old", "by hand", "new"]

    (tmp_path / "saved").rename(tmp_path / "undo")
    async with agent(state_dir=tmp_path, run=OTHER):
        assert history_of(tmp_path, OTHER).has_files()
    assert not (tmp_path / "undo").exists()
