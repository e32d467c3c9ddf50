"""Turns nodes and inventory files into hosts, groups and variables."""

from runner.inventory.inventory import Inventory, Limit
from runner.inventory.loading import load_sources
from runner.inventory.selector import Selector
from runner.inventory.sources import Sources

__all__ = ["Inventory", "Limit", "Selector", "Sources", "load_sources"]
