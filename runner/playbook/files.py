"""Reads the author's files: YAML, JSON and vaults, each parsed once."""

import codecs
import os
import re
from base64 import b64encode
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from runner.model.errors import KplayError
from runner.model.merging import merged
from runner.model.secrets import Secrets
from runner.model.source import AuthoredMap, Encrypted, Position, position_of
from runner.playbook import vault
from runner.playbook.ciphertext import Ciphertexts, refuse_sops_ini
from runner.playbook.yaml_errors import position_at
from runner.playbook.yaml_reader import read_yaml

MEGABYTE = 1024 * 1024
MAX_TEXT_BYTES = 16 * MEGABYTE
MAX_FILE_BYTES = 256 * MEGABYTE
YAML_SUFFIXES = ("", ".yml", ".yaml", ".json")
_ASSIGNED = re.compile(r"^[\w.-]+ *= *(.*\S)", re.MULTILINE)


class Files:
    """Loaded values are shared between callers, who must not change them."""

    def __init__(self, secrets: Secrets, passwords: Sequence[str] = (), merges_hashes: bool = False) -> None:
        self.secrets = secrets
        self.merges_hashes = merges_hashes
        self.paths: dict[Path, None] = {}  # Every file read so far, in order.
        self.decrypted: set[str] = set()  # The real paths of the files that SOPS has opened.
        self.ciphertexts = Ciphertexts()
        self._passwords = passwords
        self._documents: dict[Path, Any] = {}

    @property
    def documents(self) -> list[Any]:
        """The content of every YAML file that has been loaded."""
        return list(self._documents.values())

    def is_vault(self, path: Path) -> bool:
        return _is_vault(self._read(path, len(codecs.BOM_UTF8 + vault.MAGIC)))

    def read_bytes(self, path: Path) -> bytes:
        """A file's content. That of a vault is decrypted, and from then on masked."""
        data = self._open(path, MAX_FILE_BYTES)
        if self.secrets.is_secret_file(str(path)):
            self.secrets.add(data.decode(errors="surrogateescape"))
        return data

    def read_source(self, path: Path) -> str:
        """The text of a file to parse. The caller masks the values that it finds in a vault."""
        data = self._open(path, MAX_TEXT_BYTES).removeprefix(codecs.BOM_UTF8)
        try:
            text = data.decode()
        except UnicodeDecodeError as error:
            position = position_at(data, error.start, str(path))
            raise KplayError("this file is not UTF-8 text", "Save it as UTF-8.", position) from None
        refuse_sops_ini(text, str(path))
        return text

    def load_yaml(self, path: Path) -> Any:
        if path not in self._documents:
            self._documents[path] = self.parse_yaml(self.read_source(path), str(path))
        return self._documents[path]

    def parse_yaml(self, text: str, name: str) -> Any:
        try:
            document = read_yaml(text, name, self._encrypted, self.ciphertexts)
        except UnicodeEncodeError:
            raise KplayError(f"{name} is not UTF-8 text", "Write it as UTF-8.") from None
        if self.secrets.is_secret_file(name):
            self.secrets.add(document)
        return document

    def open_vault(self, envelope: str | bytes) -> bytes:
        """For a vault that one of Ansible's plugins has read, which may hold text or variables."""
        plain = self._decrypt(envelope, None)
        self._mask_content(plain.decode(errors="surrogateescape"))
        return plain

    def note_decrypted(self, path: str, plain: str | bytes) -> None:
        """For what SOPS has decrypted for one of Ansible's plugins: YAML, JSON, INI, dotenv or anything."""
        self.decrypted.add(path)
        if isinstance(plain, bytes):  # As the lookup gives it with `base64`.
            self.secrets.add(b64encode(plain))
            plain = plain.decode(errors="surrogateescape")
        self._mask_content(plain)
        self.secrets.add([value.strip("'\"") for value in _ASSIGNED.findall(plain)])

    def _mask_content(self, text: str) -> None:
        self.secrets.add(text)
        with suppress(KplayError, UnicodeError):
            self.secrets.add(read_yaml(text, "a vault", self._encrypted, Ciphertexts()))

    def load_variables(self, path: Path) -> dict[Any, Any]:
        """The mapping in a file, or those of a folder's files, where a later name wins."""
        variables = AuthoredMap()
        for file in variable_files(path):
            document = self.load_yaml(file)
            if document is not None and not isinstance(document, dict):
                self.ciphertexts.refuse_in(document)  # A vault file with a line above its header.
                raise KplayError(
                    "a variables file must hold a mapping",
                    "Write one `name: value` a line, with a space after the colon and no `- ` in front.",
                    position_of(document) or Position(str(file), 1, 1),
                )
            variables.update(self.merged(variables, document or {}))
            variables.position = variables.position or position_of(document)
        return variables

    def merged(self, *layers: Mapping[str, Any]) -> dict[str, Any]:
        """Variables from several places, where a later one wins as `hash_behaviour` says."""
        return merged(layers, self.merges_hashes)

    def find_yaml(self, stem: Path) -> Path | None:
        """The folder or file that `stem` names, with or without a YAML suffix."""
        candidates = (Path(f"{stem}{suffix}") for suffix in YAML_SUFFIXES)
        return next(filter(os.path.exists, candidates), None)

    def _open(self, path: Path, limit: int) -> bytes:
        data = self._read(path, limit + 1)
        if len(data) > limit:
            raise KplayError(f"{path} is larger than the limit of {limit // MEGABYTE} MB", "Split the file.")
        if not _is_vault(data):
            return data
        self.secrets.add_file(str(path))
        return self._decrypt(data.removeprefix(codecs.BOM_UTF8), Position(str(path), 1, 1))

    def _read(self, path: Path, size: int) -> bytes:
        try:
            with path.open("rb") as file:
                data = file.read(size)
        except OSError as error:
            raise _unreadable(path, error) from error
        self.paths[path] = None
        return data

    def _encrypted(self, text: str, position: Position) -> Encrypted:
        def reveal() -> str:
            plain = self._decrypt(text, position).decode(errors="surrogateescape")
            self.secrets.add(plain)
            return plain

        return Encrypted(reveal, position)

    def _decrypt(self, envelope: str | bytes, position: Position | None) -> bytes:
        try:
            return vault.decrypt(envelope, self._passwords)
        except KplayError as error:
            error.position = position
            raise


def list_folder(folder: Path) -> list[Path]:
    """A folder's entries by name, without hidden files and editors' backups."""
    try:
        entries = sorted(folder.iterdir())
    except OSError as error:
        raise _unreadable(folder, error) from error
    return [entry for entry in entries if not entry.name.startswith(".") and not entry.name.endswith("~")]


def variable_files(path: Path) -> Iterator[Path]:
    pending = [path]
    while pending:
        if not os.path.isdir(path := pending.pop()):
            yield path
            continue
        for entry in reversed(list_folder(path)):
            if entry.suffix in (("",) if os.path.isdir(entry) else YAML_SUFFIXES):
                pending.append(entry)


def _is_vault(data: bytes) -> bool:
    return data.startswith((vault.MAGIC, codecs.BOM_UTF8 + vault.MAGIC))


def _unreadable(path: Path, error: OSError) -> KplayError:
    return KplayError(f"cannot read {path}: {error.strerror}", "Check the path and its permissions.")
