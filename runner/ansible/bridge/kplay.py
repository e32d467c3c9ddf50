"""A worker's link to kplay."""

import socket
import threading
from collections.abc import Iterable, Mapping
from contextlib import suppress
from importlib import import_module
from os import PathLike, fspath
from typing import Any

from ansible.errors import AnsibleConnectionFailure, AnsibleError, AnsibleUndefinedVariable
from ansible.parsing.vault import EncryptedString
from ansible.template import is_trusted_as_template, trust_as_template

from . import wire

warnings: list[str] = []  # They travel with the next message.

_link: socket.socket
_new_secrets: Any = None
_turn = threading.Lock()  # A plugin may have threads.


class CallbackFailed(AnsibleError):  # type: ignore[misc]
    number: int  # By which kplay knows its own error again.


class CallbackUndefined(CallbackFailed, AnsibleUndefinedVariable):  # type: ignore[misc]
    pass


class CallbackUnreachable(CallbackFailed, AnsibleConnectionFailure):  # type: ignore[misc]
    pass


_KINDS: dict[str, type[CallbackFailed]] = {
    "UndefinedVariable": CallbackUndefined,
    "Unreachable": CallbackUnreachable,
    "UnknownOutcome": CallbackUnreachable,
}


def connect(link: socket.socket) -> None:
    global _link, _new_secrets
    _link = link
    with suppress(ImportError):  # From ansible-core 2.22, a plugin can register a secret.
        _new_secrets = import_module(
            "ansible.module_utils._internal._secrets"
        )._secret_masker.track_new_secrets()


def ask(callback: str, *arguments: Any) -> Any:
    """The result of one of the request's callbacks."""
    message = {"ask": callback, "arguments": encode(list(arguments))}
    with _turn:
        send(message)
        answer = receive()
    if "error" in answer:
        error = _KINDS.get(answer["kind"], CallbackFailed)(answer["error"])
        error.number = answer["number"]
        raise error
    return decode(answer["result"])


def send(message: Mapping[str, Any]) -> None:
    secrets = list(_new_secrets.flush()) if _new_secrets else []
    _link.sendall(wire.line({**message, "warnings": warnings, "secrets": secrets}))
    warnings.clear()


def receive() -> Any:
    with _link.makefile("rb") as lines:
        return wire.parse(lines.readline())


def encode(value: Any) -> Any:
    return wire.encode(value, lambda text: type(text) is not str and is_trusted_as_template(text), plain)


def decode(data: Any) -> Any:
    return wire.decode(data, trust_as_template)


def plain(value: Any) -> Any:
    """What stands for a value of a type that kplay does not know."""
    for kind in (str, int, float):
        if isinstance(value, kind):
            return kind(value)
    if isinstance(value, PathLike):
        return fspath(value)
    if isinstance(value, Iterable) and not isinstance(value, EncryptedString):
        return list(value)
    return str(value)
