"""What the fork server keeps from call to call: the modules' code, compiled, and what it imports."""

import gc
import os
import sys
from collections.abc import Mapping
from contextlib import suppress
from importlib import import_module
from typing import NamedTuple

from runner.agent.ansible import payload
from runner.agent.ansible.importer import PACKAGES, PackImporter
from runner.agent.ansible.payload import Launch, Pack
from runner.agent.ansible.wheels import Wheels
from runner.agent.context import Upload
from runner.agent.result import Failure

# Nearly every module imports these, and what they do on import depends on no task.
_ALWAYS_IMPORTED = (
    "ansible.module_utils.basic",
    "ansible.module_utils._internal._json._profiles._module_legacy_c2m",
    "ansible.module_utils._internal._json._profiles._module_legacy_m2c",
    *("argparse", "pkgutil", "runpy"),
)
_ACT_ON_IMPORT = ("antigravity", "idlelib", "readline", "rlcompleter", "site", "this", "tkinter", "turtle")


class Code(NamedTuple):
    """One module, ready to run."""

    content: bytes  # The file, unless it is in a pack.
    pack: Pack | None
    importer: PackImporter | None
    wheels: Wheels | None


class CodeCache:
    def __init__(self) -> None:
        self._importer: PackImporter | None = None
        self._files: dict[str, bytes] = {}  # These three go by an upload's digest.
        self._packs: dict[str, Pack] = {}
        self._wheels: dict[str, Wheels] = {}
        # The agent starts without `site`, but an image of the user's own may hold libraries.
        sys.path += [f"{path}/site-packages" for path in sys.path if os.path.isdir(f"{path}/site-packages")]

    def code_for(self, launch: Launch, uploads: Mapping[str, Upload]) -> Code:
        """Fetches only what it has not seen."""
        module, wheels = uploads[payload.MODULE], None
        if offer := uploads.get(payload.WHEELS):
            if offer.sha1 not in self._wheels:
                self._wheels[offer.sha1] = Wheels(_content(offer))
            wheels = self._wheels[offer.sha1]
        if launch["style"] != "module_utils":
            if module.sha1 not in self._files:
                self._files[module.sha1] = _content(module)
            return Code(self._files[module.sha1], None, None, wheels)
        importer = self._importer = self._importer or _start(Pack.decode(_content(uploads[payload.CORE])))
        is_new = module.sha1 not in self._packs
        if is_new:
            self._packs[module.sha1] = Pack.decode(_content(module))
        pack = self._packs[module.sha1]
        importer.select(pack.sources)
        if is_new:
            _warm_up(importer, pack)
        if wheels:
            wheels.warm_up(pack.imports)
        return Code(b"", pack, importer, wheels)


def _content(upload: Upload) -> bytes:
    return b"".join(upload.chunks())


def _start(core: Pack) -> PackImporter:
    importer = PackImporter(core.sources)
    sys.meta_path.insert(0, importer)
    try:
        for name in _ALWAYS_IMPORTED:
            with suppress(ImportError):  # The module itself then reports it, if it matters.
                import_module(name)
    except (SystemExit, SyntaxError):
        version = sys.version.split()[0]
        raise Failure(
            f"your Ansible's modules do not run on Python {version}, which the agent's image has",
            "Choose an image with a newer Python: see `--image`.",
        ) from None
    return importer


def _warm_up(importer: PackImporter, pack: Pack) -> None:
    """The image has no `.pyc` files, so each fork would compile all this again."""
    for name in (pack.main, *pack.imports):
        package = name.partition(".")[0]
        with suppress(Exception):  # The module meets it again, and may expect it.
            if package in PACKAGES:
                importer.get_code(name)
            elif package in sys.stdlib_module_names and package not in _ACT_ON_IMPORT:
                import_module(name)
    gc.freeze()  # A fork's collector then leaves these pages shared.
