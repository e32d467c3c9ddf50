"""What the inventory files say, before any node is known."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from runner.config import AnsibleConfig
from runner.inventory.host_ranges import expand_hosts
from runner.inventory.selector import Selector
from runner.inventory.variable_folders import VariableFolders
from runner.model.errors import KplayError
from runner.model.merging import joined, merged
from runner.model.source import Position, position_of

ALL = "all"
UNGROUPED = "ungrouped"
PRIORITY = "ansible_group_priority"


@dataclass(slots=True)
class Group:
    """`hosts` and `children` are ordered sets; each child has the place that names it."""

    hosts: dict[str, None] = field(default_factory=dict)
    selectors: list[Selector] = field(default_factory=list)  # A node joins if any one matches.
    children: dict[str, Position | None] = field(default_factory=dict)
    variables: dict[str, Any] = field(default_factory=dict)
    priority: int = 1
    merges_hashes: bool = False

    def set_variables(self, variables: Mapping[str, Any]) -> None:
        for name, value in variables.items():
            if name != PRIORITY:
                self.variables[name] = (
                    joined(self.variables.get(name), value) if self.merges_hashes else value
                )
            elif re.fullmatch(r"-?[0-9]+", str(value)):
                self.priority = int(value)
            else:
                raise KplayError(f"`{PRIORITY}` must be an integer", "The default is 1.", position_of(name))


@dataclass(frozen=True, slots=True)
class KeyedGroups:
    """One group for each value of a label."""

    label: str
    prefix: str
    separator: str = "_"
    default_value: str | None = None
    parent: str | None = None

    def name_for(self, labels: Mapping[str, str]) -> str | None:
        value = labels.get(self.label) or self.default_value
        if not value:
            return None
        return (self.prefix + self.separator if self.prefix else "") + re.sub(r"\W", "_", value)


@dataclass(slots=True)
class ListedHost:
    """A host that a file names."""

    file: Path | None
    position: Position | None
    variables: dict[str, Any] = field(default_factory=dict)


@dataclass(slots=True)
class Sources:
    config: AnsibleConfig = field(default_factory=AnsibleConfig)
    render: Callable[[Any, Mapping[str, Any]], Any] = lambda value, _variables: value  # Before any run.
    names: list[str] = field(default_factory=list)  # The inventories in use, as the user would write them.
    why_empty: str | None = None  # Why there is none, where ansible.cfg names one.
    context: str | None = None  # The only kubeconfig context that this inventory may be used with.
    groups: dict[str, Group] = field(default_factory=dict)
    keyed_groups: list[KeyedGroups] = field(default_factory=list)
    hosts: dict[str, ListedHost] = field(default_factory=dict)
    files: list[Path] = field(default_factory=list)
    foreign: dict[Path, str] = field(default_factory=dict)  # Those that Ansible read, with their plugins.
    inventory_folders: list[VariableFolders] = field(default_factory=list)
    playbook_folders: list[VariableFolders] = field(default_factory=list)
    has_static_file: bool = False
    has_cluster_file: bool = False
    errors: list[KplayError] = field(default_factory=list)
    warnings: list[KplayError] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.group(ALL)
        self.group(UNGROUPED)

    @property
    def static(self) -> bool:
        """Only Ansible inventories were read, so `all` is the hosts that they list, not every node."""
        return self.has_static_file and not self.has_cluster_file

    def group(self, name: str) -> Group:
        return self.groups.setdefault(self.group_name(name), Group(merges_hashes=self.config.merges_hashes))

    def group_name(self, written: str) -> str:
        renames = self.config.force_valid_group_names == "always"
        return re.sub(r"^\d|\W", "_", written) if renames else written

    def add_child(self, parent: str, child: str, position: Position | None) -> None:
        self.group(parent).children[self.group_name(child)] = position

    def add_hosts(self, pattern: str, group: str, variables: Mapping[str, Any], file: Path | None) -> None:
        names, port = expand_hosts(pattern)
        given = {"ansible_port": port, **variables} if port else variables
        for name in names:
            self.add_host(name, given, file, position_of(pattern))
            self.group(group).hosts[name] = None

    def add_host(
        self, name: str, variables: Mapping[str, Any], file: Path | None, position: Position | None = None
    ) -> None:
        host = self.hosts.setdefault(name, ListedHost(file, position))
        host.variables = merged([host.variables, variables], self.config.merges_hashes)

    @contextmanager
    def collecting_errors(self) -> Iterator[None]:
        try:
            yield
        except KplayError as error:
            self.errors.append(error)
