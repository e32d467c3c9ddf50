"""Gives git the credentials in a mounted Secret, by way of files, so that no command line holds one."""

import re
from pathlib import Path
from shlex import join, quote

from runner.fleet.digest import unreadable
from runner.model.errors import KplayError
from runner.model.secrets import Secrets

# The keys of the Secret types basic-auth and ssh-auth, and Flux's name for a private key.
_KEYS = ("username", "password", "ssh-privatekey", "identity", "known_hosts", "ca.crt")
_HTTP_ORIGIN = re.compile(r"(https?://)(?:[^/@]*@)?([^/]+)")


def credential_settings(folder: Path, url: str, private: Path, secrets: Secrets) -> list[tuple[str, str]]:
    """Settings of git's, which refer to files that this writes in the folder `private`."""
    given = _read(folder)
    password, key = given.get("password"), given.get("ssh-privatekey") or given.get("identity")
    secrets.add([password, key])

    def written(name: str, text: str) -> str:
        (private / name).touch(0o600)
        (private / name).write_text(f"{text}\n", errors="surrogateescape")
        return str(private / name)

    if origin := _HTTP_ORIGIN.match(url):
        # These are for this host alone, whatever a redirect or a submodule names.
        host = "".join(origin.groups())
        settings = [(f"http.{host}.sslCAInfo", str(folder / "ca.crt"))] if "ca.crt" in given else []
        if password:
            login = written("login", f"username={given.get('username', 'git')}\npassword={password}")
            helper = f'!answer() {{ test "$1" != get || cat {quote(login)}; }}; answer'
            settings += [(f"credential.{host}.helper", each) for each in ("", helper)]
        if not settings:
            raise _lacking(folder, "`password`", "For an HTTP URL, give `username` and `password`.")
        return settings
    if not key:
        raise _lacking(folder, "`ssh-privatekey`", "Give it with `known_hosts`, or use an https:// URL.")
    if "known_hosts" not in given:
        raise _lacking(folder, "`known_hosts`", "Add the host's public keys, as `ssh-keyscan` prints them.")
    options = ["BatchMode=yes", "IdentitiesOnly=yes", "StrictHostKeyChecking=yes"]
    options.append(f'UserKnownHostsFile="{written("known_hosts", given["known_hosts"])}"')
    return [("core.sshCommand", join(["ssh", "-i", written("key", key), *(f"-o{each}" for each in options)]))]


def _read(folder: Path) -> dict[str, str]:
    """Line ends come out as ssh and git want them, however a file was saved."""
    try:
        present = [key for key in _KEYS if (folder / key).exists()]
        return {key: (folder / key).read_text("utf-8-sig", "surrogateescape").strip() for key in present}
    except OSError as error:
        raise unreadable(error) from None


def _lacking(folder: Path, key: str, remedy: str) -> KplayError:
    return KplayError(f"the Git credentials in {folder} have no {key}", remedy)
