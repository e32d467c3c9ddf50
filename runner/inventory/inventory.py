"""The hosts, groups and variables that the sources give to a list of nodes."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from runner.inventory.groups import Groups
from runner.inventory.host_variables import connection_defaults, magic_variables, with_both_user_names
from runner.inventory.matching import NodeIndex
from runner.inventory.patterns import Matcher, describe
from runner.inventory.selector import Selector, is_selector
from runner.inventory.sources import ALL, ListedHost, Sources
from runner.inventory.variable_folders import Entities
from runner.inventory.warnings import off_cluster_hosts, unknown_children
from runner.model.errors import KplayError
from runner.model.hosts import LOCAL_NAMES, LOCALHOST, Host, Node
from runner.model.merging import merged
from runner.model.source import is_template, position_of


@dataclass(frozen=True, slots=True)
class Limit:
    hosts: list[Host]
    reading: str  # How the text was understood, in words.


class Inventory:
    def __init__(self, sources: Sources, nodes: Sequence[Node]) -> None:
        self.sources = sources
        self.nodes = {node.name: node for node in nodes}
        self.hosts: dict[str, Host] = {}  # Those that run tasks.
        self.off_cluster: dict[str, Host] = {}
        self.matched_by: dict[str, str] = {}  # How each listed host found its node.
        self.warnings = list(sources.warnings)
        self.revision = 0  # Rises whenever a task changes its hosts, groups or labels.
        self._index = NodeIndex(nodes)
        self._listed = dict(sources.hosts)
        self._added: list[tuple[str, str]] = []  # The hosts and groups of `add_host`.
        self._variables: dict[str, dict[Path | None, Mapping[str, Any]]] = {}
        self._outsiders: dict[str, Host] = {}  # localhost, and the nodes that a static inventory omits.
        self._on_node: defaultdict[str, list[str]] = defaultdict(list)

        # A listed host's address and connection can come from its groups, so group every name first.
        self._names = dict.fromkeys(sources.hosts)
        self._groups = Groups(sources, self._names, self.nodes)
        listed = {name: self._resolve(name) for name in sources.hosts}
        self._names = {}
        for host in listed.values() if sources.static else _with_other_nodes(listed, nodes):
            self._admit(host)
        self._regroup()
        self._run_vars_plugins()
        if nodes:  # With none, the run is a local one and the cluster was not asked.
            self.warnings += off_cluster_hosts(list(self.off_cluster), sources, self.nodes)
            self.warnings += unknown_children(sources, self.groups)

    @property
    def needs_cluster(self) -> bool:
        """False for a static inventory of local hosts. An inventory built with no nodes can tell."""
        on_nodes = any(host.node for host in self.hosts.values())
        return not self.sources.static or bool(self.off_cluster) or on_nodes

    @property
    def names(self) -> Collection[str]:
        """Of all its hosts, those that are no node too."""
        return self._names.keys()

    @property
    def groups(self) -> Mapping[str, list[str]]:
        return self._groups.members

    def host(self, name: str) -> Host | None:
        """Also finds localhost, a host that is no node, and a node by its own name, listed or not."""
        if name in self._names:
            return self.hosts.get(name) or self.off_cluster[name]
        if name in self.nodes:
            return self._host_on(self.nodes[name])
        if name not in LOCAL_NAMES:
            return None
        listed = next((self.hosts[alias] for alias in LOCAL_NAMES if alias in self.hosts), None)
        return listed or self._outsiders.setdefault(LOCALHOST, Host(LOCALHOST))

    def delegate(self, name: str) -> Host | None:
        """What `delegate_to` names, which may also be a node's address."""
        if host := self.host(name):
            return host
        match = self._index.match(name)
        return self._host_on(match.node) if match else None

    def group_names(self, host: Host) -> list[str]:
        return sorted(self._groups_of(host.name))

    def variables(self, host: Host, playbook_dir: Path | None = None) -> Mapping[str, Any]:
        """Unrendered. With `playbook_dir`, other playbooks' group_vars/ and host_vars/ are left out."""
        cache = self._variables.setdefault(host.name, {})
        if playbook_dir not in cache:
            layers: list[Mapping[str, Any]] = [connection_defaults(host)]
            for layer in self._layers(host.name, playbook_dir):
                if isinstance(layer, KplayError):
                    raise layer
                layers.append(layer)
            magic = self._magic_variables(host.name, host.node and self.nodes[host.node.name])
            cache[playbook_dir] = (
                with_both_user_names(merged(layers, self.sources.config.merges_hashes)) | magic
            )
        return cache[playbook_dir]

    def listed_address(self, name: str) -> str | None:
        """The `ansible_host` that the inventory gives a host, if it can be rendered before the run."""
        variables = self._readable_variables(name)
        written = variables.get("ansible_ssh_host") or variables.get("ansible_host")
        if written is None or (isinstance(written, str) and not is_template(written)):
            return written and str(written)
        try:
            return str(self.sources.render(written, variables | self._magic_variables(name, None)))
        except KplayError:
            return None

    def match(self, pattern: str) -> list[Host]:
        """The hosts that run a play's `hosts:`, where an unknown word matches nothing."""
        return self._running(self.names_in(pattern))

    def named(self, names: Iterable[str]) -> list[Host]:
        """Its hosts of these names, or on the nodes of these names. No name is taken for a group's."""
        return [host for host in self._running(names) if host.name in self.hosts]

    def names_in(self, pattern: str) -> list[str]:
        """With the hosts that are no node."""
        try:
            if is_selector(pattern):
                return [host.name for host in self._select(Selector.parse(pattern))]
            matcher = self._matcher()
            return matcher.select(matcher.terms(pattern))
        except KplayError as error:
            error.position = position_of(pattern)
            raise

    def unknown_words(self, pattern: str) -> list[str]:
        terms = [] if is_selector(pattern) else self._matcher().terms(pattern)
        return [term.word for term in terms if term.kind is None]

    def limit(self, text: str, *, allow_unknown: bool = False) -> Limit:
        """The hosts of `-l`. `allow_unknown` suits a caller that waits for nodes yet to come."""
        if is_selector(text):
            return Limit(self._select(Selector.parse(text)), f"label selector {text.strip()}")
        matcher = self._matcher()
        terms = matcher.terms(text)
        if not terms:
            raise KplayError("the limit is empty", "Name some nodes, or write `-l all` for every node.")
        if not allow_unknown:
            matcher.refuse_unknown(terms, self.nodes)
        matcher.refuse_joined_labels(text, terms)
        return Limit(self._running(matcher.select(terms)), describe(terms))

    def add_to_group(self, host: Host, group: str, parents: Iterable[str] = ()) -> bool:
        """Says whether anything changed."""
        valid = self.sources.group_name
        changed = self._groups.add(host.name, valid(group), map(valid, parents))
        if changed:
            self._note_change()
        return changed

    def add_host(self, name: str, groups: Sequence[str], variables: Mapping[str, Any]) -> bool:
        """Says whether anything changed. A new name is matched to a node as a listed one is."""
        listed = self._listed.get(name) or ListedHost(None, None)
        own = merged([listed.variables, variables], self.sources.config.merges_hashes)
        self._listed[name] = replace(listed, variables=own)
        changed = own != listed.variables or name not in self._names
        for group in map(self.sources.group_name, groups or [ALL]):
            self._added.append((name, group))
            changed |= self._groups.add(name, group) and group != ALL
        if name not in self._names:
            host, known = self._resolve(name), self._outsiders.get(name)
            self._admit(known if known and known.node is host.node and not host.off_cluster else host)
            self._groups.admit(name, host.node and self.nodes[host.node.name])
        self._note_change()
        return changed

    def refresh(self, nodes: Sequence[Node]) -> None:
        """Take the nodes' labels as they are now. The hosts stay the same; `group_by` is forgotten."""
        self.nodes |= {node.name: node for node in nodes if node.name in self.nodes}
        self._regroup()

    def _resolve(self, name: str) -> Host:
        usual = "local" if name in LOCAL_NAMES and name not in self.nodes else None
        connection = self._readable_variables(name).get("ansible_connection", usual)
        if connection in ("local", "ansible.builtin.local"):
            return Host(name)
        address = self.listed_address(name) if self.nodes else None
        try:
            match = self._index.match(name, address)
        except KplayError as error:
            error.position = self._listed[name].position
            raise
        if match is None:  # Its address may be in a file that did not open.
            unread = [layer for layer in self._layers(name) if isinstance(layer, KplayError)]
            self.warnings += [error for error in unread if self.nodes and error not in self.warnings]
            return Host(name, off_cluster=True)
        if (others := self._index.at(address or "")) and match.node not in others:
            message = f"`{name}` is the node of that name, though its `ansible_host` is {others[0].name}'s"
            remedy = "Check the inventory, and the kubeconfig's context."
            self.warnings.append(KplayError(message, remedy, self._listed[name].position))
        self.matched_by[name] = match.by
        return Host(name, match.node)

    def _admit(self, host: Host) -> None:
        self._names[host.name] = None
        (self.off_cluster if host.off_cluster else self.hosts)[host.name] = host
        if host.node:
            self._on_node[host.node.name].append(host.name)

    def _regroup(self) -> None:
        nodes = {name: self.nodes[host.node.name] for name, host in self.hosts.items() if host.node}
        self._groups = Groups(self.sources, self._names, nodes)
        for name, group in self._added:
            self._groups.add(name, group)
        self._note_change()

    def _note_change(self) -> None:
        self.revision += 1
        self._variables.clear()

    def _host_on(self, node: Node) -> Host:
        listed = self._on_node.get(node.name)
        return (
            self.hosts[listed[0]] if listed else self._outsiders.setdefault(node.name, Host(node.name, node))
        )

    def _labels(self, host: Host | None) -> Mapping[str, str]:
        return self.nodes[host.node.name].labels if host and host.node else {}

    def _matcher(self) -> Matcher:
        labels = {name: self._labels(self.hosts.get(name)) for name in self._names}
        return Matcher(self.groups, labels, self._on_node)

    def _select(self, selector: Selector) -> list[Host]:
        return [host for host in self.hosts.values() if host.node and selector.matches(self._labels(host))]

    def _running(self, names: Iterable[str]) -> list[Host]:
        return list(dict.fromkeys(host for host in map(self.host, names) if host and not host.off_cluster))

    def _groups_of(self, name: str) -> list[str]:
        return self._groups.of(name) if name in self._groups else []

    def _readable_variables(self, name: str) -> dict[str, Any]:
        return merged(layer for layer in self._layers(name) if not isinstance(layer, KplayError))

    def _layers(
        self, name: str, playbook_dir: Path | None = None
    ) -> Iterator[Mapping[str, Any] | KplayError]:
        """In Ansible's order of precedence, lowest first."""
        sources = self.sources
        groups = self._groups_of(name)
        folders = sources.inventory_folders + [
            folder
            for folder in sources.playbook_folders
            if playbook_dir is None or folder.base.absolute() == playbook_dir.absolute()
        ]
        yield from (sources.groups[group].variables for group in (ALL, *groups) if group in sources.groups)
        for entities in (Entities((ALL,)), Entities(tuple(groups))):
            yield from (layer for folder in folders for layer in folder.layers(entities))
        yield (own := self._listed[name].variables if name in self._listed else {})
        entities = Entities((ALL, *groups), name, own)
        yield from (layer for folder in folders for layer in folder.layers(entities))

    def _run_vars_plugins(self) -> None:
        """Now, and host by host: in the run, all hosts would ask for the same groups at once."""
        folders = self.sources.inventory_folders + self.sources.playbook_folders
        for name in self._names if any(any(folder.plugins) for folder in folders) else ():
            list(self._layers(name))

    def _magic_variables(self, name: str, node: Node | None) -> dict[str, Any]:
        listed = self._listed.get(name)
        file = listed.file if listed else next(iter(self.sources.files), None)
        return magic_variables(name, sorted(self._groups_of(name)), file, node)


def _with_other_nodes(listed: Mapping[str, Host], nodes: Sequence[Node]) -> Iterator[Host]:
    """Every node, as the hosts that stand for it or else under its own name; then the other listed hosts."""
    on_node = defaultdict(list)
    for host in listed.values():
        on_node[host.node.name if host.node else host.name].append(host)
    for node in nodes:
        yield from on_node.pop(node.name, None) or [Host(node.name, node)]
    yield from (host for hosts in on_node.values() for host in hosts)
