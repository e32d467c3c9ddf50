"""What the process of an attached call becomes: a command, a shell, or one end of a copy."""

import errno
import fcntl
import os
import signal
import termios
from collections.abc import Callable, Sequence
from contextlib import closing
from typing import NoReturn

from runner.agent.host import commands, processes, system_calls
from runner.agent.host.platform import PLATFORM, SHELL
from runner.agent.nsenter import login
from runner.agent.process import interrupts
from runner.agent.protocol.frames import Message, ProtocolError
from runner.agent.result import Failure

_NOT_FOUND, _NOT_RUNNABLE = 127, 126  # As a shell has them.
_HOST_IN_IMAGE = "/host"
_OPEN_TREE, _MOVE_MOUNT = 428, 429  # The same on every architecture that Kubernetes runs on.
_AT_FDCWD, _CLONE_RECURSIVELY, _FROM_DESCRIPTOR = -100, 0x8001, 0x4
_MS_REC_SLAVE = 0x4000 | 0x80000


def become(program: str, args: Message, streams: Sequence[int], on_host: bool) -> NoReturn:
    """Call in a new session. `streams` are to be its stdin, stdout and stderr."""
    for number, fd in enumerate(streams):
        os.dup2(fd, number)
    try:
        if args.get("size"):
            fcntl.ioctl(0, termios.TIOCSCTTY, 0)
        if on_host:
            login.log_in_as_root()
        _PROGRAMS[program](args)
    except Exception as error:
        _tell(describe(error))
        os._exit(1)
    os._exit(0)


def describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error) if isinstance(error, Failure | ProtocolError) else repr(error)


def _tell(text: str) -> None:
    os.write(2, os.fsencode(f"{text}\n"))


def _execute(program: str, argv: list[str]) -> NoReturn:
    interrupts.restore_defaults()
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):  # Whoever started us may ignore them.
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execvp(program, argv)
    except OSError as error:
        _tell(f"kplay: cannot run `{program}`: {error.strerror}")
        os._exit(_NOT_FOUND if error.errno == errno.ENOENT else _NOT_RUNNABLE)


def _command(args: Message) -> None:
    _execute(args["argv"][0], args["argv"])


def _shell(args: Message) -> None:
    os.environ.update(args["environment"])
    candidates = [os.environ.get("SHELL", SHELL), "bash"]
    if not PLATFORM.shell:
        _enter_image()
        _tell(f"This node has no shell, so this is the image's. The node's files are in {_HOST_IN_IMAGE}.")
        candidates = ["bash"]
    # An account that may not log in has `nologin` or `false`.
    shell = next(
        (path for name in candidates if name.endswith("sh") and (path := commands.which(name))), SHELL
    )
    os.environ["SHELL"] = shell
    _execute(shell, [f"-{os.path.basename(shell)}"])


def _enter_image() -> None:
    """Go back to the container's files, and take the host's along. It needs Linux 5.2."""
    supervisor = processes.parent(os.getppid())  # The worker's parent.
    container = os.open(f"/proc/{supervisor}/ns/mnt", os.O_RDONLY)
    host = system_calls.call("syscall", _OPEN_TREE, _AT_FDCWD, "/", _CLONE_RECURSIVELY | os.O_CLOEXEC)
    system_calls.call("setns", container, 0)
    os.makedirs(_HOST_IN_IMAGE, exist_ok=True)
    system_calls.call("syscall", _MOVE_MOUNT, host, "", _AT_FDCWD, _HOST_IN_IMAGE, _FROM_DESCRIPTOR)
    # The host's unmounts must reach this copy, or it would keep a pod's volume busy.
    system_calls.call("mount", None, _HOST_IN_IMAGE, None, _MS_REC_SLAVE, None)
    login.log_in_as_root()


def _send(args: Message) -> None:
    from runner.agent.attached import tree

    with open(1, "wb", closefd=False) as stdout:
        stdout.writelines(tree.Sender(os.path.expanduser(args["path"]), _tell).frames())


def _receive(args: Message) -> None:
    from runner.agent.attached import tree

    signal.signal(signal.SIGHUP, signal.SIG_IGN)  # The end of stdin stops it, and leaves no part of a file.
    place = os.path.realpath(tree.destination(os.path.expanduser(args["path"]), args["name"]))
    PLATFORM.refuse_image_path(place)
    with closing(tree.Receiver(place, _tell, trusted=True)) as receiver:
        while data := os.read(0, tree.PIECE):
            receiver.feed(data)
        receiver.finish()
    if PLATFORM.storage_of(place) == "lost_at_boot" and PLATFORM.immutable:
        _tell(f"{place} is lost at the node's next boot")


_PROGRAMS: dict[str, Callable[[Message], None]] = {
    "command": _command,
    "shell": _shell,
    "send": _send,
    "receive": _receive,
}
