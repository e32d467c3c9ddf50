"""Which inventory a command uses."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from runner.ansible.client import Bridge
from runner.config import AnsibleConfig
from runner.config.config_file import NAME, VARIABLE, names_inventory
from runner.inventory import Sources, load_sources
from runner.inventory.through_ansible import AnsibleReader
from runner.model.errors import KplayError
from runner.model.source import short_path
from runner.playbook.search import SHIPPED
from runner.playbook.steps import LoaderContext
from runner.project.options import ProjectOptions

_BY_DEFAULT = Path("inventory")


def inventory_paths(options: ProjectOptions, playbooks: Sequence[Path]) -> Sequence[Path]:
    """Those of -i, else of ansible.cfg, else ./inventory, else the shipped one for shipped playbooks."""
    if options.inventories:
        return options.inventories
    if options.config.inventory:
        return [path for path in options.config.inventory if os.path.exists(path)]
    if options.config.inventory_withheld:
        return []
    if _BY_DEFAULT.exists():
        return [_BY_DEFAULT]
    return [SHIPPED / "inventory"] if all(path.parent == SHIPPED / "playbooks" for path in playbooks) else []


def load_inventory(
    options: ProjectOptions,
    loader: LoaderContext,
    bridge: Bridge,
    playbooks: Sequence[Path],
    playbook_dirs: Sequence[Path],
) -> Sources:
    config = options.config
    sources = Sources(
        config, lambda value, variables: loader.render(value, {**variables, **loader.extra_vars})
    )
    if not options.inventories:
        _keep_to_configured(sources)
    paths = inventory_paths(options, playbooks)
    if not paths and not sources.static:
        sources.warnings += _unread_configs(playbooks, config)
    return load_sources(paths, loader.files, playbook_dirs, sources, AnsibleReader(bridge, loader.extra_vars))


def _unread_configs(playbooks: Sequence[Path], config: AnsibleConfig) -> Iterator[KplayError]:
    """From the wrong folder Ansible would find no hosts, where kplay finds the whole cluster."""
    for file in dict.fromkeys(path.absolute().with_name(NAME) for path in playbooks):
        if file.parent != Path.cwd() and file != config.file and names_inventory(file):
            yield KplayError(
                f"{short_path(file)} names an inventory, but is not read, so `all` is every node",
                f"Run kplay in its folder, or set {VARIABLE}={short_path(file)}.",
            )


def _keep_to_configured(sources: Sources) -> None:
    """`all` must not become the whole cluster because the inventory of ansible.cfg is missing or empty."""
    config = sources.config
    if not config.inventory:
        if config.inventory_withheld:
            sources.has_static_file = True
            sources.why_empty = "the ansible.cfg that names the inventory is not read"
        return
    sources.has_static_file = True
    entry = config.origins["inventory"]
    missing = [path for path in config.inventory if not os.path.exists(path)]
    all_missing = len(missing) == len(config.inventory)
    is_fatal = config.any_unparsed_is_failed or (all_missing and config.unparsed_is_failed)
    for path in missing:
        message = f"{'ansible.cfg' if entry.position else entry.name} names the inventory {short_path(path)}"
        sources.why_empty = f"{message}, which does not exist"
        problem = KplayError(sources.why_empty, "Create it, or name another with -i.", entry.position)
        (sources.errors if is_fatal else sources.warnings).append(problem)
