"""Selects hosts for the commands that have no playbook."""

from runner.cli.terminal import SECRETS, print_error
from runner.cluster_access import ClusterAccess
from runner.inventory import Inventory
from runner.kube.settings import ClusterSettings
from runner.project.options import ProjectOptions
from runner.project.project import load_project


async def cluster_inventory(settings: ClusterSettings, options: ProjectOptions) -> Inventory:
    async with ClusterAccess(settings, load_project(options, SECRETS).sources) as cluster_access:
        inventory = await cluster_access.inventory()
    for warning in inventory.warnings:
        print_error(warning, "warning")
    return inventory
