"""Points the `kubernetes` package at the run's cluster, for the plugins that use it in this process."""

import os
import sys

from . import kplay

_PACKAGE = "kubernetes"


class _OnImport:
    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name == _PACKAGE:
            _adopt()


def install() -> None:
    sys.meta_path.insert(0, _OnImport())


def refresh() -> None:
    """An earlier request may have imported the package before the run began, or with a token now expired."""
    if _PACKAGE in sys.modules:
        _adopt()


def _adopt() -> None:
    for name, value in kplay.ask("cluster_environment").items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value
