"""Selects hosts for the commands that have no playbook."""

from collections.abc import Sequence
from pathlib import Path

from runner.cli.terminal import SECRETS, print_error
from runner.cluster_access import ClusterAccess, Selection, select
from runner.inventory import load_sources
from runner.kube.settings import ClusterSettings
from runner.playbook.files import Files
from runner.project.project import inventory_paths


async def selected_hosts(
    settings: ClusterSettings, inventories: Sequence[Path], limit: str | None
) -> Selection:
    sources = load_sources(inventory_paths(inventories, ()), Files(SECRETS))
    async with ClusterAccess(settings, sources) as cluster_access:
        inventory = await cluster_access.inventory()
    for warning in inventory.warnings:
        print_error(warning, "warning")
    return select(inventory, limit)
