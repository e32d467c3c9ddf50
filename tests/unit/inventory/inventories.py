"""Builds an inventory from files written into a folder."""

import textwrap

from runner.inventory import Inventory, load_sources
from runner.model.hosts import Node
from runner.model.secrets import Secrets
from runner.playbook.files import Files


def sources_in(folder, files):
    """`files` maps paths under `inventory/` and `playbook/` to their text."""
    (folder / "inventory").mkdir(exist_ok=True)
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(textwrap.dedent(text))
    return load_sources([folder / "inventory"], Files(Secrets()), [folder / "playbook"])


def inventory_in(folder, files, nodes):
    return Inventory(sources_in(folder, files), nodes_with(nodes))


def nodes_with(labels):
    """From {name: labels}, or from names alone."""
    labels = labels if isinstance(labels, dict) else {name: {} for name in labels}
    return [Node(name, f"uid-{name}", own) for name, own in labels.items()]


def names(hosts):
    return [host.name for host in hosts]
