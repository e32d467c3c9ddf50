"""What the line editors share: reading a file as text, and saving it in the form that it had."""

import os
import re

from runner.agent.context import Context
from runner.agent.host.files.attributes import FileAttributes, apply_attributes
from runner.agent.host.files.operations import followed, status_of, write_file
from runner.agent.result import Failure, Missing, Result

LARGEST_EDITED = 256 * 1024 * 1024
_BOM = "\ufeff"


class Document:
    """A file's text without its byte-order mark and, if every line ends in CRLF, with plain newlines.

    Saving restores both. A task that itself speaks of carriage returns sees them.
    """

    def __init__(self, path: str, params: FileAttributes, encoding: str = "utf-8") -> None:
        self.path, self._params, self._encoding = path, params, encoding
        self.exists = os.path.exists(path)
        stored = self._read() if self.exists else ""
        self._prefix = _BOM if stored.startswith(_BOM) else ""
        self.text = stored.removeprefix(_BOM)
        self._crlf = 0 < stored.count("\r\n") == stored.count("\n") and not any(
            re.search(r"\r|\\r|\\x0[dD]|\\015", value)
            for value in params.given.values()
            if isinstance(value, str)
        )
        if self._crlf:
            self.text = self.text.replace("\r\n", "\n")

    def _read(self) -> str:
        if os.path.isdir(self.path):
            raise Failure(f"{self.path} is a folder, not a file", "Name the file to edit.", rc=256)
        if not os.path.isfile(self.path):
            raise Failure(f"{self.path} is a device, pipe or socket, not a file")
        if os.path.getsize(self.path) > LARGEST_EDITED:
            raise Failure(f"{self.path} is over the limit of {LARGEST_EDITED >> 20} MiB for editing")
        with open(self.path, "rb") as file:
            try:
                return file.read().decode(self._encoding, "surrogateescape")
            except (LookupError, UnicodeError) as error:
                raise Failure(f"cannot read {self.path} as {self._encoding}: {error}") from None

    def absent(self, remedy: str = "Set `create: true` to create it.") -> Missing:
        return Missing(f"the file {self.path} does not exist", remedy, rc=257)

    def save(
        self,
        context: Context,
        text: str,
        message: str,
        *,
        backup: bool,
        validate: str | None = None,
        follow: bool = True,
        even_if_empty: bool = False,
    ) -> Result:
        """Write `text` if it is new, and set the attributes. `message` says what the edit was."""
        path = followed(self.path) if follow else self.path
        if text == self.text and (self.exists or not even_if_empty):
            result = apply_attributes(context, path, self._params) if self.exists else Result()
            result.values["msg"] = _ATTRIBUTES_CHANGED if result.changed else ""
            return result
        before = status_of(path, follow=True)
        stored = self._prefix + (text.replace("\n", "\r\n") if self._crlf else text)
        try:
            content = stored.encode(self._encoding, "surrogateescape")
        except UnicodeError as error:
            raise Failure(f"cannot write the new text as {self._encoding}: {error}") from None
        retouched = self._differs(path) if before else False
        result = write_file(
            context,
            path,
            content,
            self._params,
            validate=validate,
            backup=backup,
            make_parents=True,
            follow=False,
        )
        result.values["msg"] = f"{message} and {_ATTRIBUTES_CHANGED}" if retouched else message
        return result

    def _differs(self, path: str) -> bool:
        return apply_attributes(Context(check=True), path, self._params).changed


_ATTRIBUTES_CHANGED = "ownership, perms or SE linux context changed"


def lines_with_ends(text: str) -> list[str]:
    """Unlike `str.splitlines`, only a newline ends a line."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def terminated(text: str) -> str:
    return text if text.endswith("\n") else f"{text}\n"


def insert_lines(lines: list[str], index: int, new: list[str]) -> None:
    if index:
        lines[index - 1] = terminated(lines[index - 1])
    lines[index:index] = new


def pattern(name: str, source: str, flags: int = 0) -> re.Pattern[str]:
    try:
        return re.compile(source, flags)
    except re.error as error:
        raise Failure(f"`{name}` is not a valid regular expression: {error}") from None
