"""The `password` lookup: made at random once, then kept in a file on the controller."""

import os
import string
import threading
from functools import partial
from pathlib import Path
from typing import Any

from runner.model.errors import TemplateError
from runner.template.blocking import in_thread
from runner.template.filters.hashes import hash_scheme, password_hash
from runner.template.filters.lists import generator
from runner.template.lookups.terms import split_term
from runner.template.scope import Scope
from runner.template.values import to_bytes, to_text

USUAL_CHARACTERS = ("ascii_letters", "digits", ".,:-_")
SALT_CHARACTERS = string.ascii_letters + string.digits + "./"

_one_at_a_time = threading.Lock()  # Hosts that share a file must get the same password.


def password(
    scope: Scope,
    terms: list[Any],
    *,
    length: Any = 20,
    chars: Any = USUAL_CHARACTERS,
    encrypt: str | None = None,
    ident: str | None = None,
    seed: Any = None,
) -> list[Any]:
    scope.reads_outside("a password file")
    given = {"length": length, "chars": chars, "encrypt": encrypt, "ident": ident, "seed": seed}
    folder = scope.get("playbook_dir", ".")
    calls = [split_term(term, given, starts_with_path=True) for term in terms]
    return [in_thread(partial(_password, scope, folder, name, options)) for name, options in calls]


def _password(scope: Scope, folder: str, name: str, options: dict[str, Any]) -> str:
    path = Path(folder, os.path.expanduser(name))
    keep = str(path) != os.devnull
    with _one_at_a_time:
        stored = to_text(scope.backend.read_bytes(path)).rstrip() if keep and path.exists() else ""
        rest, _, ident = stored.partition(" ident=")
        secret, _, salt = rest.partition(" salt=")
        if in_vault := bool(stored) and scope.backend.secrets.is_secret_file(str(path)):
            scope.backend.secrets.add(secret)
        secret = secret or _draw(_alphabet(options["chars"]), int(options["length"]), options["seed"])
        if options["encrypt"]:
            salt = salt or _draw(SALT_CHARACTERS, _salt_size(options["encrypt"]), None)
            ident = ident or options["ident"] or ""
        line = secret + (f" salt={salt}" if salt else "") + (f" ident={ident}" if ident else "")
        if keep and line != stored:
            if in_vault:
                raise TemplateError(
                    f"{path} is a vault, so the lookup 'password' cannot save a salt or an ident in it",
                    "Leave out `encrypt`, and use the filter `password_hash` with a salt of your own.",
                )
            _store(path, line)
    return password_hash(secret, options["encrypt"], salt, ident=ident) if options["encrypt"] else secret


def _salt_size(scheme: str) -> int:
    return int(getattr(hash_scheme(scheme), "default_salt_size", 0))


def _alphabet(chars: Any) -> str:
    if isinstance(chars, str):
        chars = [","] * (",," in chars) + chars.replace(",,", ",").split(",")
    return "".join(_characters(str(name)) for name in chars)


def _characters(name: str) -> str:
    """Those of a set such as `digits`, or else the name's own."""
    named = getattr(string, name.strip(), None)
    return named if isinstance(named, str) else name


def _draw(alphabet: str, length: int, seed: Any) -> str:
    source = generator(None if seed is None else str(seed))
    return "".join(source.choice(alphabet) for _ in range(length))


def _store(path: Path, line: str) -> None:
    import tempfile

    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:  # Made with mode 0600.
        file.write(to_bytes(line + "\n"))
    os.replace(file.name, path)


LOOKUPS: dict[str, Any] = {"password": password}
