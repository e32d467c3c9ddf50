"""Imports Ansible once, and forks a worker for each socket that kplay sends.

Ansible's plugins expect a process to themselves, and only a process can be stopped at any point.
"""

import gc
import os
import signal
import socket
import sys
from contextlib import suppress
from importlib import import_module

from . import wire


def serve(descriptor: int) -> None:
    control = socket.socket(fileno=descriptor)
    control.set_inheritable(False)
    release = import_module("ansible.release")
    package = os.path.dirname(release.__file__ or "")
    about = {"version": release.__version__, "python": sys.executable, "package": package, "path": sys.path}
    control.sendall(wire.line(about))

    from . import worker

    worker.prepare()
    gc.freeze()  # Or a worker's first collection would copy every page.
    control.sendall(wire.line("ready"))
    workers: dict[int, int] = {}
    try:
        while True:
            order, sockets, _, _ = socket.recv_fds(control, wire.ORDER.size, 1)
            if not order:
                return
            (number,) = wire.ORDER.unpack(order)
            if not sockets:
                _end(workers.pop(number))
                continue
            with socket.socket(fileno=sockets[0]) as link:
                link.set_inheritable(False)
                if (pid := os.fork()) == 0:
                    try:
                        control.close()
                        os.setsid()
                        worker.serve(link)
                    finally:
                        os._exit(0)  # Ansible's exit handlers belong to the server.
            workers[number] = pid
    finally:
        for pid in workers.values():
            _end(pid)


def _end(pid: int) -> None:
    """A worker is reaped only here, so its id cannot have passed to another process."""
    os.kill(pid, signal.SIGKILL)
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(pid, signal.SIGKILL)
    os.waitpid(pid, 0)
