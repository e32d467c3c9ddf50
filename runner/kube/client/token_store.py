"""Saves an auth provider's new tokens in the kubeconfig that defines its user."""

import codecs
import errno
import fcntl
import json
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import yaml

from runner.kube.client.kubeconfig import Entry, read_kubeconfig
from runner.model.errors import ClusterError

TURN_SECONDS = 60
LOCK_SECONDS = 5
_MALFORMED = (AttributeError, KeyError, TypeError, StopIteration)


class TokenStore:
    def __init__(self, file: Path, user_name: str) -> None:
        self.file = file
        self._user_name = user_name

    @contextmanager
    def turn(self) -> Iterator[None]:
        """One kplay refreshes at a time, since a provider may revoke a refresh token that comes twice."""
        with ExitStack() as stack:
            with suppress(OSError):  # Not every file system has locks.
                folder = os.open(self.file.resolve().parent, os.O_RDONLY)  # Saving replaces the file itself.
                stack.callback(os.close, folder)
                _acquire(lambda: fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB), TURN_SECONDS)
            yield

    def read(self) -> Entry | None:
        """The provider's settings as the file has them now. A pipe cannot be read twice."""
        with suppress(ClusterError, *_MALFORMED):
            if self.file.is_file():
                return dict(self._settings_in(read_kubeconfig(self.file)))
        return None

    def save(self, tokens: Mapping[str, str]) -> None:
        """Raises OSError, and then the file is as it was."""
        if not (self.file.is_file() and os.access(self.file, os.W_OK)):
            raise OSError(errno.EACCES, "it is not a writable file")
        with self._kubectls_lock():
            content = self.file.read_bytes()
            utf16 = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
            encoding = utf16.get(content[:2], "utf-8")
            try:
                text = self._with_tokens(content.decode(encoding), tokens)
            except (yaml.YAMLError, ValueError, *_MALFORMED):
                raise OSError(errno.EINVAL, "it no longer defines the user") from None
            _replace(self.file.resolve(), text.encode(encoding))

    @contextmanager
    def _kubectls_lock(self) -> Iterator[None]:
        lock = Path(f"{self.file}.lock")
        try:
            _acquire(lambda: lock.touch(0, exist_ok=False), LOCK_SECONDS)
        except FileExistsError:
            raise OSError(errno.EEXIST, f"{lock} locks it") from None
        try:
            yield
        finally:
            lock.unlink(missing_ok=True)

    def _settings_in(self, document: Any) -> Any:
        user = next(each for each in document["users"] if str(each["name"]) == self._user_name)
        return user["user"]["auth-provider"]["config"]

    def _with_tokens(self, text: str, tokens: Mapping[str, str]) -> str:
        """Only the tokens' own text changes. Where that cannot be, as behind `<<`, all is written anew."""
        wanted = yaml.safe_load(text)
        self._settings_in(wanted).update(tokens)
        with suppress(yaml.YAMLError, *_MALFORMED):
            edited = text
            for key, token in tokens.items():
                edited = _with_value(edited, self._settings_node(edited), key, token)
            if yaml.safe_load(edited) == wanted:
                return edited
        return yaml.safe_dump(wanted, sort_keys=False, allow_unicode=True)

    def _settings_node(self, text: str) -> Any:
        users = _child(yaml.compose(text, yaml.SafeLoader), "users").value
        user = next(each for each in users if _child(each, "name").value == self._user_name)
        return _child(_child(_child(user, "user"), "auth-provider"), "config")


def _child(mapping: Any, key: str) -> Any:
    return next((value for name, value in mapping.value if name.value == key), None)


def _with_value(text: str, mapping: Any, key: str, value: str) -> str:
    quoted = json.dumps(value)
    if old := _child(mapping, key):
        start = old.start_mark.index
        end = start + len(text[start : old.end_mark.index].rstrip())
        return text[:start] + (quoted if end > start else f" {quoted}") + text[end:]
    first = mapping.value[0][0].start_mark
    newline = "\r\n" if "\r\n" in text else "\n"
    entry = f'"{key}": {quoted}, ' if mapping.flow_style else f"{key}: {quoted}{newline}{' ' * first.column}"
    return text[: first.index] + entry + text[first.index :]


def _replace(file: Path, content: bytes) -> None:
    before = file.stat()
    descriptor, draft = tempfile.mkstemp(prefix=f".{file.name}.", dir=file.parent)
    try:
        with open(descriptor, "wb") as stream:
            stream.write(content)
            stream.flush()
            os.fsync(descriptor)
        shutil.copymode(file, draft)
        try:
            os.chown(draft, before.st_uid, before.st_gid)
            os.replace(draft, file)
        except OSError:  # It is another user's, or is mounted into a container.
            shutil.copyfile(draft, file)
    finally:
        Path(draft).unlink(missing_ok=True)


def _acquire(attempt: Callable[[], None], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(BlockingIOError, FileExistsError):
            return attempt()
        time.sleep(0.05)
    return attempt()
