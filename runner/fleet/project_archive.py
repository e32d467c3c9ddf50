"""A project packed for a controller in the cluster, with its folders laid out as they are here."""

import io
import json
import lzma
import os
import re
import tarfile
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from runner.fleet.digest import PlaybookFiles, files_under, unreadable
from runner.fleet.shipped_collections import IMAGE_COLLECTIONS, collection_files
from runner.fleet.shipped_config import ShippedConfig
from runner.kube.admin.manifests import CONTENT, MAX_BYTES, SECRETS
from runner.model.errors import KplayError
from runner.model.source import as_data
from runner.playbook.extra_vars import read_extra_vars
from runner.playbook.files import variable_files
from runner.playbook.search import collection_holding, collection_name
from runner.project.inventory_choice import inventory_paths
from runner.project.project import Project

MAX_UNPACKED_BYTES = 16 * 1024 * 1024
# The `lookups` feature grants Secrets and ConfigMaps, which one that reads Deployments has no use for.
_CLUSTER_LOOKUP = re.compile(rb"""\(\s*['"](?:[\w.]+\.)?k8s['"](?![^)]*kind=['"]Deployment)""")


class ProjectArchive:
    """Vault passwords and all that `-e` gives go in `secrets`, never in the archive or in `arguments`."""

    def __init__(
        self,
        project: Project,
        includes: Sequence[Path] = (),
        collections: Sequence[Path] = (),
        in_image: Collection[str] = (),
    ) -> None:
        """`collections` are folders whose plugins go along. Nothing goes of the collections `in_image`."""
        contents = [PlaybookFiles(project, playbook) for playbook in project.playbooks]
        self._project, self._collections = project, collections
        self._references = [each for content in contents for each in content.references]
        self._inventories = inventory_paths(project.options, project.paths)
        self._private = [file for text in project.options.extra_vars for file in _variables_files(text)]
        roles = [role for references in self._references for role in references.roles]
        self._roles = [role for role in roles if role.collection not in in_image]
        # A part of a collection would hide the whole one in the image.
        hiding = {role.path.parents[1] for role in roles if role.collection in in_image}
        homes = dict.fromkeys(filter(None, (collection_holding(play.directory) for play in project.plays)))
        self._playbook_homes = [home for home in homes if collection_name(home) not in in_image]
        wanted = [path for content in contents for path in content.files if hiding.isdisjoint(path.parents)]
        wanted += [file for folder in collections for file in collection_files(folder)]
        wanted += [*project.sources.files, *(file for path in includes for file in files_under(path))]
        self.files = sorted(set(map(_absolute, [*wanted, *self._private])))
        # These have to be there even if they hold no file.
        self._folders = [*map(_absolute, filter(Path.is_dir, self._inventories))]
        self._folders += [role.path for role in self._roles]
        self._base = Path(os.path.commonpath([each.parent for each in [*self.files, *self._folders]]))
        self.secrets: dict[str, bytes] = {}
        self.secret_files: dict[str, str] = {}  # The secrets that lie among the content, by path.
        self._config = ShippedConfig(project, self._place_if_shipped)
        self.arguments = [*map(self._place, project.paths), *self._flags(), *self._config.flags]
        self._data = self._read()
        self._config_variables = self._config.environment | self._add_config()

    def archive(self) -> bytes:
        """The same bytes for the same content."""
        packed = io.BytesIO()
        with tarfile.open(fileobj=packed, mode="w") as archive:
            for path in sorted({*self._folders, *self._data}):
                member = tarfile.TarInfo(path.relative_to(self._base).as_posix())
                member.type = tarfile.REGTYPE if path in self._data else tarfile.DIRTYPE
                member.mode = 0o755 if path.exists() and path.stat().st_mode & 0o100 else 0o644
                member.size = len(data := self._data.get(path, b""))
                archive.addfile(member, io.BytesIO(data))
        compressed = lzma.compress(packed.getvalue())
        if len(compressed) > MAX_BYTES:
            raise self._too_large(f"{len(compressed) // 1024} KiB compressed", f"{MAX_BYTES // 1024} KiB")
        return compressed

    def environment(self) -> dict[str, str]:
        """Where the controller finds the roles and collections, and its settings."""
        roles = [role for role in self._roles if not role.collection]
        homes = {
            "ANSIBLE_ROLES_PATH": [
                role.path.parents[role.name.strip("/").count("/")] for role in roles if ".." not in role.name
            ],
            "ANSIBLE_COLLECTIONS_PATH": [
                *(role.path.parents[3] for role in self._roles if role.collection),
                *(folder.parents[2] for folder in (*self._collections, *self._playbook_homes)),
            ],
        }
        variables = {
            name: ":".join(
                dict.fromkeys(self._place(path) for path in paths if path.is_relative_to(self._base))
            )
            for name, paths in homes.items()
            if paths
        }
        if "ANSIBLE_COLLECTIONS_PATH" in variables:
            variables["ANSIBLE_COLLECTIONS_PATH"] += f":{IMAGE_COLLECTIONS}"
        return self._config_variables | variables

    def features(self) -> set[str]:
        """The permissions that the content shows a need for, beyond those of any run."""
        needs = {
            "rollouts": any(each.needs_rollout_permissions for each in self._references),
            "lookups": any(map(_CLUSTER_LOOKUP.search, self._data.values())),
        }
        return {feature for feature, needed in needs.items() if needed}

    def warnings(self) -> Iterator[KplayError]:
        remedy = "Name it by a path relative to the playbook; ship what a variable picks with --include."
        for references in self._references:
            for name, position in references.doubts.items():
                yield KplayError(f"the controller may not find `{name}`", remedy, position)
        for name, value in self._project.loader.extra_vars.items():
            if isinstance(value, str) and os.path.isfile(value) and _absolute(Path(value)) not in self._data:
                yield KplayError(f"-e {name} names a file on this machine, which is not shipped", remedy)

    def _place(self, path: Path) -> str:
        return (CONTENT / _absolute(path).relative_to(self._base)).as_posix()

    def _place_if_shipped(self, path: Path) -> str | None:
        shipped = any(each.is_relative_to(path) for each in [*self.files, *self._folders])
        return self._place(path) if shipped and path.is_relative_to(self._base) else None

    def _add_config(self) -> dict[str, str]:
        if not (text := self._config.text()):
            return {}
        if self._config.is_secret:
            return {"ANSIBLE_CONFIG": self.add_secret("ansible.cfg", text)}
        self._data[self._base / "ansible.cfg"] = text
        return {"ANSIBLE_CONFIG": self._place(self._base / "ansible.cfg")}

    def _flags(self) -> Iterator[str]:
        options, sources = self._project.options, self._project.sources
        if sources.why_empty and not self._inventories:
            raise KplayError(f"the controller would have no hosts: {sources.why_empty}", "Name one with -i.")
        for inventory in self._inventories if options.inventories or not options.config.inventory else ():
            yield f"--inventory={self._place(inventory) if inventory.exists() else inventory}"
        for number, password in enumerate(options.vault_passwords, 1):
            path = self.add_secret(f"vault-password-{number}", password.encode(errors="surrogateescape"))
            yield f"--vault-password-file={path}"
        for number, text in enumerate(options.extra_vars, 1):
            for file in _variables_files(text):
                key = f"extra-vars-file-{len(self.secret_files) + 1}"
                if self.secret_files.setdefault(self._place(file), key) == key:
                    self.add_secret(key, file.read_bytes())
                yield f"--extra-vars=@{self._place(file)}"
            if not text.startswith("@"):
                yield f"--extra-vars=@{self.add_secret(f'extra-vars-{number}.yml', self._as_file(text))}"

    def add_secret(self, key: str, data: bytes) -> str:
        """Returns its path in the pod."""
        self.secrets[key] = data
        if sum(map(len, self.secrets.values())) > MAX_BYTES:
            raise KplayError(
                f"the values of -e are over the limit of {MAX_BYTES // 1024} KiB for a controller",
                "Move what is not secret to `vars_files` or group_vars, which are compressed.",
            )
        return (SECRETS / key).as_posix()

    def _as_file(self, text: str) -> bytes:
        if not text.lstrip().startswith(("{", "[")):
            text = json.dumps(
                as_data(read_extra_vars([text], self._project.loader.files)), ensure_ascii=False
            )
        return text.encode(errors="surrogateescape")

    def _read(self) -> dict[Path, bytes]:
        """A private file is left empty, for the Secret to be mounted on."""
        private = {path.resolve() for path in self._private}
        try:
            if (size := sum(path.stat().st_size for path in self.files)) > MAX_UNPACKED_BYTES:
                raise self._too_large(f"{size // 2**20} MiB", f"{MAX_UNPACKED_BYTES // 2**20} MiB")
            data = {path: b"" if path.resolve() in private else path.read_bytes() for path in self.files}
        except OSError as error:
            raise unreadable(error) from None
        for path, content in data.items():
            if (
                content.decode("utf-8-sig", "surrogateescape").strip()
                in self._project.options.vault_passwords
            ):
                raise KplayError(
                    f"{path} holds the vault password, and would be shipped in a ConfigMap",
                    "Keep it outside the folders of the playbook's roles, files and variables.",
                )
        return data

    def _too_large(self, size: str, limit: str) -> KplayError:
        largest = sorted(((path.stat().st_size, str(path)) for path in self.files), reverse=True)[:3]
        listed = ", ".join(f"{path} ({length // 1024} KiB)" for length, path in largest)
        return KplayError(
            f"the content is too large for a ConfigMap: {size}, and the limit is {limit}. Largest: {listed}",
            "Have the nodes download large files with `get_url`, or build the content into an image on top "
            "of the controller's and run that (see docs/fleet.md).",
        )


def _absolute(path: Path) -> Path:
    return Path(os.path.abspath(path))


def _variables_files(extra_vars: str) -> list[Path]:
    return list(variable_files(Path(extra_vars[1:]).expanduser())) if extra_vars.startswith("@") else []
