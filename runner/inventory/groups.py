"""Which hosts are in which groups."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from runner.inventory.sources import ALL, UNGROUPED, Sources
from runner.model.errors import KplayError
from runner.model.hosts import Node

ROLE_PREFIX = "node-role.kubernetes.io/"

Edges = defaultdict[str, dict[str, None]]  # Each name's ordered set of others.


class Groups:
    def __init__(self, sources: Sources, names: Iterable[str], nodes: Mapping[str, Node]) -> None:
        """`nodes` has the node of each host that is one."""
        self._sources = sources
        self._names = dict.fromkeys(names)
        self._hosts: Edges = defaultdict(dict, {name: {} for name in sources.groups})
        self._groups_of: Edges = defaultdict(dict)
        self._children: Edges = defaultdict(dict)
        self._parents: Edges = defaultdict(dict)
        self._members: dict[str, list[str]] | None = None
        self._depths: dict[str, int] = {ALL: 0}
        labelled = {name: nodes[name].labels for name in self._names if name in nodes}
        for name, group in sources.groups.items():
            for host in filter(self._names.__contains__, group.hosts):
                self.add(host, name)
            for host, labels in labelled.items():
                if any(selector.matches(labels) for selector in group.selectors):
                    self.add(host, name)
            for child in group.children:
                self._link(name, child)
        for host, labels in labelled.items():
            self._add_by_labels(host, labels)

    def __contains__(self, host: str) -> bool:
        return host in self._names or bool(self._groups_of.get(host))

    @property
    def members(self) -> Mapping[str, list[str]]:
        """Each group's hosts: its own, then those of its children, level by level."""
        if self._members is None:
            own = {**self._hosts, UNGROUPED: {name: None for name in self._names if self._is_ungrouped(name)}}
            tops = [UNGROUPED, *self._children[ALL], *(name for name in own if not self._parents[name])]
            self._members = {}
            for name in own:
                family = _reachable([ALL, *tops] if name == ALL else [name], self._children)
                self._members[name] = list({host: None for group in family for host in own.get(group, ())})
            if not self._sources.static:
                self._members[ALL] = list(self._names)
        return self._members

    def of(self, host: str) -> list[str]:
        """A host's groups but `all`, from the one whose variables lose to the one whose variables win."""
        direct = [UNGROUPED] if self._is_ungrouped(host) else self._groups_of[host].keys() - {UNGROUPED}
        return sorted(set(_reachable(direct, self._parents)) - {ALL}, key=self._rank)

    def add(self, host: str, group: str, parents: Iterable[str] = ()) -> bool:
        """Put a host in a group, and that group under its parents. Says whether anything changed."""
        changed = host not in self._hosts[group]
        for parent in parents:
            if parent in _reachable([group], self._children) or group == ALL:
                raise KplayError(
                    f"group `{group}` would contain itself", f"Choose a parent other than `{parent}`."
                )
            changed |= parent != ALL and parent not in self._parents[group]
            self._link(parent, group)
        self._hosts[group][host] = self._groups_of[host][group] = None
        self._members = None
        return changed

    def admit(self, host: str, node: Node | None) -> None:
        """A host that comes during the run."""
        self._names[host] = self._members = None
        if node:
            for name, group in self._sources.groups.items():
                if any(selector.matches(node.labels) for selector in group.selectors):
                    self.add(host, name)
            self._add_by_labels(host, node.labels)

    def _link(self, parent: str, child: str) -> None:
        self._hosts.setdefault(parent, {})
        self._children[parent][child] = self._parents[child][parent] = None
        self._depths = {ALL: 0}

    def _add_by_labels(self, host: str, labels: Mapping[str, str]) -> None:
        for key in labels:
            if key.startswith(ROLE_PREFIX) and self._is_open_to_roles(role := key.removeprefix(ROLE_PREFIX)):
                self.add(host, role)
        for keyed in self._sources.keyed_groups:
            if name := keyed.name_for(labels):
                self.add(host, name, [keyed.parent] if keyed.parent else [])

    def _is_open_to_roles(self, name: str) -> bool:
        """An inventory that says who is in a group has the last word on it."""
        group = self._sources.groups.get(name)
        return not group or not (name in (ALL, UNGROUPED) or group.hosts or group.selectors or group.children)

    def _is_ungrouped(self, host: str) -> bool:
        return self._groups_of[host].keys() <= {ALL, UNGROUPED}

    def _rank(self, name: str) -> tuple[int, int, str]:
        group = self._sources.groups.get(name)
        return self._depth(name), group.priority if group else 1, name

    def _depth(self, name: str) -> int:
        if name not in self._depths:
            self._depths[name] = 1 + max(map(self._depth, self._parents[name]), default=0)
        return self._depths[name]


def _reachable(starts: Iterable[str], edges: Edges) -> list[str]:
    """Breadth first, with the starts."""
    order = list(dict.fromkeys(starts))
    seen = set(order)
    for name in order:
        fresh = [other for other in edges[name] if other not in seen]
        seen.update(fresh)
        order += fresh
    return order
