"""The hosts, groups and variables that the sources give to a list of nodes."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from runner.inventory.groups import Groups
from runner.inventory.patterns import LOCAL_NAMES, Matcher, describe
from runner.inventory.selector import Selector, is_selector
from runner.inventory.sources import ALL, Sources
from runner.inventory.variable_folders import GROUP_VARS, HOST_VARS
from runner.model.errors import KplayError, near_miss
from runner.model.hosts import LOCALHOST, Host, Node
from runner.model.source import position_of

_NAMES_SHOWN = 5


@dataclass(frozen=True, slots=True)
class Limit:
    hosts: list[Host]
    reading: str  # How the text was understood, in words.


class Inventory:
    def __init__(self, sources: Sources, nodes: Sequence[Node]) -> None:
        self._sources = sources
        self._nodes = {node.name: node for node in nodes}
        self._variables: dict[str, dict[Path | None, Mapping[str, Any]]] = {}
        self._outsiders: dict[str, Host] = {}

        # Whether a listed host is local can depend on its groups, so group every name first.
        names = list(sources.hosts if sources.static else {**self._nodes, **sources.hosts})
        self._known = set(names)
        self._groups = Groups(sources, names, self._nodes)
        local = set(filter(self._is_local, sources.hosts))
        self.hosts: Mapping[str, Host] = {
            name: Host(name, None if name in local else self._nodes[name])
            for name in names
            if name in local or name in self._nodes
        }
        self._absent = [name for name in names if name not in self.hosts]
        if self._absent:
            self._known = set(self.hosts)
            self._groups = Groups(sources, list(self.hosts), self._nodes)
        # With no nodes, the run is a local one and the cluster was not asked.
        self.warnings: list[KplayError] = [*sources.warnings, *(self._warnings() if nodes else ())]

    @property
    def needs_cluster(self) -> bool:
        """False for a static inventory of local hosts. An inventory built with no nodes can tell."""
        return (
            not self._sources.static or bool(self._absent) or any(host.node for host in self.hosts.values())
        )

    @property
    def groups(self) -> Mapping[str, list[str]]:
        return self._groups.members

    @property
    def node_count(self) -> int:
        return len(self._nodes)

    def host(self, name: str) -> Host | None:
        """Also finds what a task may delegate to: localhost, and nodes that a static inventory omits."""
        if name in self.hosts:
            return self.hosts[name]
        if name in self._nodes:
            return self._outsiders.setdefault(name, Host(name, self._nodes[name]))
        if name not in LOCAL_NAMES:
            return None
        listed = next((self.hosts[alias] for alias in LOCAL_NAMES if alias in self.hosts), None)
        return listed or self._outsiders.setdefault(LOCALHOST, Host(LOCALHOST))

    def group_names(self, host: Host) -> list[str]:
        return sorted(self._groups_of(host.name))

    def variables(self, host: Host, playbook_dir: Path | None = None) -> Mapping[str, Any]:
        """Unrendered. With `playbook_dir`, other playbooks' group_vars/ and host_vars/ are left out."""
        cache = self._variables.setdefault(host.name, {})
        if playbook_dir not in cache:
            merged = _connection_defaults(host)
            for layer in self._layers(host.name, playbook_dir):
                if isinstance(layer, KplayError):
                    raise layer
                merged.update(layer)
            cache[playbook_dir] = merged | self._magic_variables(host)
        return cache[playbook_dir]

    def match(self, pattern: str) -> list[Host]:
        """The hosts of a play's `hosts:`, where an unknown word matches nothing."""
        try:
            if is_selector(pattern):
                return self._select(Selector.parse(pattern))
            matcher = self._matcher()
            return self._named(matcher.select(matcher.terms(pattern)))
        except KplayError as error:
            error.position = position_of(pattern)
            raise

    def limit(self, text: str, *, allow_unknown: bool = False) -> Limit:
        """The hosts of `-l`. `allow_unknown` suits a caller that waits for nodes yet to come."""
        if is_selector(text):
            return Limit(self._select(Selector.parse(text)), f"label selector {text.strip()}")
        matcher = self._matcher()
        terms = matcher.terms(text)
        if not terms:
            raise KplayError("the limit is empty", "Name some nodes, or write `-l all` for every node.")
        if not allow_unknown:
            matcher.refuse_unknown(terms, self._absent)
        matcher.refuse_joined_labels(text, terms)
        return Limit(self._named(matcher.select(terms)), describe(terms))

    def add_to_group(self, host: Host, group: str, parents: Iterable[str] = ()) -> bool:
        """Says whether anything changed."""
        changed = self._groups.add(host.name, group, parents)
        if changed:
            self._known.add(host.name)
            self._variables.clear()
        return changed

    def refresh(self, nodes: Sequence[Node]) -> None:
        """Take the nodes' labels as they are now. The hosts stay the same; `group_by` is forgotten."""
        self._nodes |= {node.name: node for node in nodes if node.name in self._nodes}
        self._known = set(self.hosts)
        self._groups = Groups(self._sources, list(self.hosts), self._nodes)
        self._variables.clear()

    def _labels(self, host: Host) -> Mapping[str, str]:
        return self._nodes[host.name].labels if host.node else {}

    def _matcher(self) -> Matcher:
        labels = {name: self._labels(host) for name, host in self.hosts.items()}
        return Matcher(self.groups, labels)

    def _select(self, selector: Selector) -> list[Host]:
        return [host for host in self.hosts.values() if host.node and selector.matches(self._labels(host))]

    def _named(self, names: Iterable[str]) -> list[Host]:
        return list(dict.fromkeys(filter(None, map(self.host, names))))

    def _groups_of(self, name: str) -> list[str]:
        return self._groups.of(name) if name in self._known else []

    def _layers(
        self, name: str, playbook_dir: Path | None = None
    ) -> Iterator[Mapping[str, Any] | KplayError]:
        """In Ansible's order of precedence, lowest first."""
        sources = self._sources
        groups = self._groups_of(name)
        folders = sources.inventory_folders + [
            folder
            for folder in sources.playbook_folders
            if playbook_dir is None or folder.base.absolute() == playbook_dir.absolute()
        ]
        yield from (sources.groups[group].variables for group in (ALL, *groups) if group in sources.groups)
        yield from (folder.get(GROUP_VARS, ALL) for folder in folders)
        yield from (folder.get(GROUP_VARS, group) for folder in folders for group in groups)
        if name in sources.hosts:
            yield sources.hosts[name].variables
        yield from (folder.get(HOST_VARS, name) for folder in folders)

    def _is_local(self, name: str) -> bool:
        connection = "local" if name in LOCAL_NAMES and name not in self._nodes else None
        for layer in self._layers(name):
            if not isinstance(layer, KplayError):
                connection = layer.get("ansible_connection", connection)
        return connection in ("local", "ansible.builtin.local")

    def _magic_variables(self, host: Host) -> dict[str, Any]:
        is_address = re.fullmatch(r"[0-9.]+", host.name)
        variables: dict[str, Any] = {
            "inventory_hostname": host.name,
            "inventory_hostname_short": host.name if is_address else host.name.partition(".")[0],
            "group_names": self.group_names(host),
        }
        listed = self._sources.hosts.get(host.name)
        if file := listed.file if listed else next(iter(self._sources.files), None):
            variables |= {
                "inventory_file": str(file.absolute()),
                "inventory_dir": str(file.absolute().parent),
            }
        if node := host.node and self._nodes[host.name]:
            variables["kplay_node"] = {
                "name": node.name,
                "uid": node.uid,
                "labels": dict(node.labels),
                "annotations": dict(node.annotations),
                "taints": list(node.taints),
                "info": dict(node.info),
                "addresses": list(node.addresses),
                "unschedulable": node.unschedulable,
            }
        return variables

    def _warnings(self) -> Iterator[KplayError]:
        if absent := self._absent:
            more = f" and {len(absent) - _NAMES_SHOWN} more" if len(absent) > _NAMES_SHOWN else ""
            yield KplayError(
                f"left out, as the cluster has no such node: {', '.join(absent[:_NAMES_SHOWN])}{more}"
                f"{near_miss(absent[0], self._nodes.keys() - self._sources.hosts.keys())}",
                "An inventory's hosts must be node names, as `kplay nodes` shows them.",
                self._sources.hosts[absent[0]].position,
            )
        for parent, group in self._sources.groups.items():
            for child, position in group.children.items():
                if child not in self.groups:
                    yield KplayError(
                        f"`{child}`, a child of `{parent}`, is no group{near_miss(child, self.groups)}",
                        "Define it, or remove it from the children.",
                        position,
                    )


def _connection_defaults(host: Host) -> dict[str, Any]:
    if host.node is None:
        return {"ansible_host": host.name, "ansible_connection": "local"}
    internal = (entry["address"] for entry in host.node.addresses if entry.get("type") == "InternalIP")
    return {"ansible_host": next(internal, host.name)}
