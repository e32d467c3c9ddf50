"""Copy a file from the node to the controller."""

import base64
import hashlib
import os
import shutil
from pathlib import Path

from runner.actions.support.context import ActionContext
from runner.actions.support.fetch_paths import refuse_steering
from runner.agent.context import Context
from runner.agent.host.files import atomic_write
from runner.agent.host.files.content import OnDisk, digest
from runner.agent.host.files.folders import make_folders
from runner.agent.modules._fetch import PIECE
from runner.agent.result import Failure, Result
from runner.agent.spec import Parameters, param

EXAMPLE = """
- name: Collect each node's containerd configuration
  fetch:
    src: /etc/containerd/config.toml
    dest: collected
"""
RETURNS = {
    "dest": "The file on the controller.",
    "file": "The file on the node.",
    "checksum": "The SHA-1 of what was saved; `md5sum` has its MD5.",
    "remote_checksum": "The SHA-1 of the node's file.",
}


class Params(Parameters):
    src: str = param("The file on the node.")
    dest: str = param("A folder, relative to the playbook. The file is saved as DEST/NODE/SRC.")
    flat: bool = param("Save it as `dest` itself or, after a final `/`, under its own name there.", False)
    fail_on_missing: bool = param("Fail if the file cannot be read.", True)
    validate_checksum: bool = param("Fail, saving nothing, if the file changes on its way.", True)


async def run(params: Params, context: ActionContext) -> Result:
    remote = await context.send(context.call_for("_fetch", {"src": params.src}))
    if remote.failed:
        cause = "the remote file does not exist" if remote.missing else remote.values.get("msg")
        message = f"{cause}, not transferring, ignored"
        return remote if params.fail_on_missing else Result(msg=message, file=params.src)
    dest = _destination(params, context, str(remote.values["path"]))
    checksum = remote.values["checksum"]
    result = Result(not dest.is_file() or OnDisk(str(dest)).sha1 != checksum, dest=str(dest), file=params.src)
    if result.changed:
        result.diffs = [{"path": str(dest), "prepared": f"Fetch {params.src}.\n"}] if context.diff else []
        result.values.update(remote_checksum=checksum, remote_md5sum=None)
        if context.check:
            return result
        try:
            checksum = await _save(params, context, dest, checksum)
        except OSError as error:
            raise Failure(f"cannot save {dest}: {error.strerror}") from None
    result.values.update(checksum=checksum, md5sum=digest(OnDisk(str(dest)).chunks(), "md5"))
    return result


def _destination(params: Params, context: ActionContext, expanded: str) -> Path:
    """`expanded` is the node's word, and `src` may be too. Neither can lead out of the folder."""
    refuse_steering(params.dest, context)
    folder = Path(os.path.normpath(context.playbook_dir / os.path.expanduser(params.dest)))
    if params.flat and not params.dest.endswith("/"):
        if folder.is_dir():
            raise Failure(f"`dest` is a folder: {folder}", "End it with `/` to fetch into it.")
        return folder
    source = expanded if params.src.startswith("~") else params.src
    if not params.flat:
        folder = _within(folder, context.host.name)
    return _within(folder, os.path.basename(source) if params.flat else source)


def _within(folder: Path, name: str) -> Path:
    path = Path(os.path.normpath(folder / name.lstrip("/")))
    if "\0" in name or folder.resolve() not in path.resolve().parents:
        raise Failure(f"refusing to save {name!r}: it would land outside {folder}")
    return path


async def _save(params: Params, context: ActionContext, dest: Path, expected: str) -> str:
    make_folders(Context(), str(dest.parent))  # Unlike `mkdir`, at any depth.
    partial = Path(atomic_write.scratch_name(str(dest.parent)))
    received = hashlib.sha1(usedforsecurity=False)
    try:
        with partial.open("xb") as file:  # noqa: ASYNC230 - local, and written a piece at a time
            if dest.exists():
                shutil.copymode(dest, partial)
            while True:
                piece = await _piece(params, context, file.tell())
                received.update(piece)
                file.write(piece)
                if len(piece) < PIECE:
                    break
        if params.validate_checksum and received.hexdigest() != expected:
            raise Failure(
                f"checksum mismatch: {params.src} changed while it was fetched",
                "For a file that keeps changing, set `validate_checksum: false`.",
            )
        partial.replace(dest)
    finally:
        partial.unlink(missing_ok=True)
    return received.hexdigest()


async def _piece(params: Params, context: ActionContext, offset: int) -> bytes:
    answer = await context.send(context.call_for("_fetch", {"src": params.src, "offset": offset}))
    if answer.failed:
        raise Failure(str(answer.values.get("msg")), answer.remedy)
    return base64.b64decode(answer.values["data"])
