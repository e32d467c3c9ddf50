"""Tells kplay what community.sops decrypts, whichever of its plugins asks, so that kplay masks it."""

import os
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from . import kplay

_MODULE = "ansible_collections.community.sops.plugins.module_utils.sops"


def install() -> None:
    """The collection may be the project's own, and most runs never import it."""
    sys.meta_path.insert(0, _Finder())


class _Finder:
    def find_spec(self, name: str, path: Sequence[str] | None, _: object = None) -> ModuleSpec | None:
        if name != _MODULE:
            return None
        specs = (finder.find_spec(name, path) for finder in sys.meta_path if finder is not self)
        spec: Any = next(filter(None, specs), None)
        if spec:
            execute = spec.loader.exec_module
            spec.loader.exec_module = lambda module: _watch(module, execute)
        return spec  # type: ignore[no-any-return]


def _watch(module: ModuleType, execute: Callable[[ModuleType], None]) -> None:
    execute(module)
    owner = getattr(module, "SopsRunner", None) or module.Sops  # Early releases have only the second.
    decrypt = owner.decrypt

    def watched(*args: Any, **kwargs: Any) -> Any:
        plain = decrypt(*args, **kwargs)
        path = next((each for each in args if isinstance(each, str | bytes)), "")
        kplay.ask("decrypted", os.path.realpath(os.fsdecode(path)), plain)
        return plain

    owner.decrypt = watched
