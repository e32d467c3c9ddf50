"""Serves kplay's requests, one at a time."""

import re
import socket
from collections.abc import Iterator, Sequence
from importlib import import_module
from typing import Any

from ansible.errors import AnsibleError
from ansible.plugins.loader import add_all_plugin_dirs, init_plugin_loader
from ansible.utils.collection_loader import AnsibleCollectionConfig
from ansible.utils.display import Display

from . import cluster, kplay, sops, trust, variables, vaults

_WARNING = re.compile(
    r"\s*\[(?:DEPRECATION )?WARNING\]: (?!Deprecation warnings can be disabled)(.*)", re.DOTALL
)


def prepare() -> None:
    """What all workers share. It loads no collection, since the project's own are not known yet."""
    Display().display = _keep_warning
    init_plugin_loader()
    sops.install()
    trust.install()
    variables.install()
    vaults.install()
    import_module(".actions", __package__)  # Or each task's new worker would pay for it.


def serve(link: socket.socket) -> None:
    kplay.connect(link)
    request = kplay.receive()
    cluster.install()
    _add_folders(*request["folders"])
    while True:
        kplay.send(_answer(request["call"], request["arguments"]))
        request = kplay.receive()


def _add_folders(playbook_folders: Sequence[str], plugin_homes: Sequence[str]) -> None:
    if playbook_folders:
        AnsibleCollectionConfig.playbook_paths = playbook_folders
    for home in plugin_homes:
        add_all_plugin_dirs(home)


def _answer(function: str, arguments: Any) -> dict[str, Any]:
    file, _, name = function.partition(".")
    try:
        trust.forget_data()
        cluster.refresh()
        result = getattr(import_module(f".{file}", __package__), name)(**kplay.decode(arguments))
        return {"result": kplay.encode(result)}
    except Exception as error:
        own = (each.number for each in _chain(error) if isinstance(each, kplay.CallbackFailed))
        return {
            "error": str(error) if isinstance(error, AnsibleError) else f"{type(error).__name__}: {error}",
            "remedy": getattr(error, "_help_text", None),
            "kinds": [kind.__name__ for kind in type(error).__mro__],
            "number": next(own, None),
        }


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__


def _keep_warning(msg: str, *_: Any, **__: Any) -> None:
    if warning := _WARNING.match(msg):
        kplay.warnings.append(warning[1].strip())
