"""The connection that an action plugin gets. kplay carries out each step, through its agent on the host."""

import os
import shlex
from base64 import b64decode
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from ansible.errors import AnsibleFileNotFound
from ansible.executor import module_common
from ansible.plugins import loader
from ansible.plugins.action import ActionBase
from ansible.plugins.connection import ConnectionBase

from . import kplay, trust


class Connection(ConnectionBase):  # type: ignore[misc]
    """It has no become plugin, since the agent already does everything as the task's user."""

    has_pipelining = True
    has_tty = False
    transport = "kplay"
    knows_check_mode = False  # If so, the plugin is trusted to change nothing in it.

    def __init__(self, play_context: Any) -> None:
        super().__init__(play_context)
        self.transport = self._load_name = play_context.connection
        self._remote_is_local = self.transport == "local"
        self._shell.set_options()

    def get_option(self, option: str, hostvars: Any = None) -> Any:
        context = self._play_context
        known = {"host": context.remote_addr, "remote_addr": context.remote_addr, "timeout": context.timeout}
        return known[option]

    def _connect(self) -> "Connection":
        self._connected = True
        return self

    def exec_command(self, cmd: Any, in_data: Any = None, sudoable: bool = True) -> tuple[int, bytes, bytes]:
        stdin = os.fsencode(in_data or b"")
        status, stdout, stderr = kplay.ask("run_command", os.fsdecode(cmd), stdin, self.knows_check_mode)
        trust.note_data([stdout, stderr])
        return status, os.fsencode(stdout), os.fsencode(stderr)

    def put_file(self, in_path: Any, out_path: Any) -> None:
        if not os.path.isfile(in_path):
            raise AnsibleFileNotFound(file_name=os.fsdecode(in_path))
        source = os.path.abspath(os.fsdecode(in_path))
        kplay.ask("put_file", source, os.fsdecode(out_path), self.knows_check_mode)

    def fetch_file(self, in_path: Any, out_path: Any) -> None:
        piece = kplay.ask("read_piece", os.fsdecode(in_path), 0)  # If it is missing, nothing is overwritten.
        with open(out_path, "wb") as file:
            while piece:
                file.write(piece)
                if b"{{" in piece or b"{%" in piece:
                    trust.note_data(os.fsdecode(piece))
                piece = kplay.ask("read_piece", os.fsdecode(in_path), file.tell())

    def reset(self) -> None:
        kplay.ask("reconnect")

    def close(self) -> None:
        self._connected = False


def install() -> None:
    """On the base class, since one plugin may start another."""
    for method in (_execute_module, _make_tmp_path, _remove_tmp_path, _fixup_perms2):
        _replace(method)
    for name in ("_remote_expand_user", "_remote_file_exists"):
        _declare_harmless(name)
    # `service` and `package` look for more `module_defaults` in a play, and kplay has applied them.
    module_common._get_action_arg_defaults = lambda *_: {}
    find = loader.connection_loader.get_with_context

    def only_local(name: str, *args: Any, **kwargs: Any) -> Any:
        if name.rpartition(".")[2] != "local" and not kwargs.get("class_only"):
            kplay.ask("refuse_connection", str(name))
        return find(name, *args, **kwargs)

    loader.connection_loader.get_with_context = only_local


def _replace(ours: Callable[..., Any]) -> None:
    """A plugin may swap its connection for a local one of Ansible's, and then means this machine."""
    theirs = getattr(ActionBase, ours.__name__)

    def either(self: Any, *args: Any, **kwargs: Any) -> Any:
        return (ours if isinstance(self._connection, Connection) else theirs)(self, *args, **kwargs)

    setattr(ActionBase, ours.__name__, either)


def _declare_harmless(name: str) -> None:
    method = getattr(ActionBase, name)

    def harmless(self: Any, *args: Any, **kwargs: Any) -> Any:
        link = self._connection
        before, link.knows_check_mode = getattr(link, "knows_check_mode", False), True
        try:
            return method(self, *args, **kwargs)
        finally:
            link.knows_check_mode = before

    setattr(ActionBase, name, harmless)


def _make_tmp_path(self: Any, remote_user: str | None = None) -> Any:
    self._connection._shell.tmpdir = f"{kplay.ask('make_folder')}/"
    return self._connection._shell.tmpdir


def _remove_tmp_path(self: Any, tmp_path: Any, force: bool = False) -> None:
    """kplay removes the folders when the task ends, even if the plugin is killed."""


def _fixup_perms2(self: Any, remote_paths: Any, remote_user: str | None = None, execute: bool = True) -> Any:
    """What is put in those folders belongs to the task's user, who may run it."""
    return remote_paths


def _execute_module(
    self: Any,
    module_name: str | None = None,
    module_args: Any = None,
    tmp: Any = None,
    task_vars: Any = None,
    persist_files: bool = False,
    delete_remote_tmp: Any = None,
    wrap_async: Any = False,
    ignore_unknown_opts: bool = False,
) -> Any:
    task, environment = self._task, dict[str, Any]()
    self._compute_environment_string(environment)
    if wrap_async and not task.check_mode:  # Plugins count on this folder, which Ansible makes for a job.
        folder = self._remote_expand_user(self.get_shell_option("async_dir"))
        self._low_level_execute_command(f"mkdir -p {shlex.quote(folder)}")
    request = {
        "name": str(module_name or task.action),
        "args": dict(task.args if module_args is None else module_args),
        "environment": {str(name): str(value) for name, value in environment.items()},
        "check": bool(task.check_mode),
        "diff": bool(task.diff),
        "async_limit": int(task.async_val) if wrap_async else 0,
        "ignores_unknown": ignore_unknown_opts,
    }
    answer = kplay.ask("run_module", request)
    trust.note_data(answer)
    if answer.get("encoding") == "base64":  # As from `slurp`.
        with suppress(TypeError, ValueError):
            trust.note_data(os.fsdecode(b64decode(answer.get("content"))))
    return answer
