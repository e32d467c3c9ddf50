"""Which node a host of an inventory stands for."""

import ipaddress
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from runner.model.errors import KplayError
from runner.model.hosts import Node


@dataclass(frozen=True, slots=True)
class Match:
    node: Node
    by: str  # In words, as `kplay nodes` shows it.


class NodeIndex:
    def __init__(self, nodes: Iterable[Node]) -> None:
        self._by_name: dict[str, Node] = {}
        self._by_address: defaultdict[str, dict[str, Node]] = defaultdict(dict)
        self._by_short_name: defaultdict[str, list[Node]] = defaultdict(list)
        for node in nodes:
            self._by_name[_normal(node.name)] = node
            self._by_short_name[short_name(_normal(node.name))].append(node)
            for address in (node.name, *(entry["address"] for entry in node.addresses)):
                self._by_address[_normal(address)][node.name] = node

    def named(self, name: str) -> Node | None:
        return self._by_name.get(_normal(name))

    def at(self, address: str) -> list[Node]:
        """A loopback address is a tunnel's end, which says nothing of the machine behind it."""
        parsed = _ip(address)
        if (parsed and parsed.is_loopback) or _normal(address) == "localhost":
            return []
        return list(self._by_address.get(_normal(address), {}).values())

    def match(self, name: str, address: str | None = None) -> Match | None:
        """`address` is the host's `ansible_host`. Raises if several nodes fit equally well."""
        if node := self.named(name):
            return Match(node, "name")
        spellings = [address, name] if address else [name]
        by_address = [Match(node, f"address {each}") for each in spellings for node in self.at(each)]
        matches = by_address or [Match(node, "short name") for each in spellings for node in self._like(each)]
        distinct = {match.node.name: match for match in reversed(matches)}
        if len(distinct) > 1:
            ways = " and ".join(f"{each} by {distinct[each].by}" for each in sorted(distinct))
            raise KplayError(
                f"the host `{name}` is ambiguous: it matches {ways}",
                "Give it the name of its node, or set its `ansible_host` to that name.",
            )
        return matches[0] if matches else None

    def _like(self, written: str) -> Iterator[Node]:
        """One name must be the other with a domain added: web.staging.example is not web.prod.example."""
        name = _normal(written)
        for node in () if _ip(name) else self._by_short_name.get(short_name(name), ()):
            shorter, longer = sorted((name, _normal(node.name)), key=len)
            if longer.startswith(f"{shorter}."):
                yield node


def short_name(name: str) -> str:
    return name if _ip(name) else name.partition(".")[0]


def internal_address(node: Node) -> str | None:
    return next((entry["address"] for entry in node.addresses if entry.get("type") == "InternalIP"), None)


def _normal(name: str) -> str:
    name = name.rpartition("@")[2]  # SSH takes `user@machine`.
    return str(_ip(name) or name.strip().lower().removesuffix("."))


def _ip(text: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    if not (text[:1].isdigit() or ":" in text):  # Failing to parse is slow, and most names are no address.
        return None
    try:
        return ipaddress.ip_address(text.strip())
    except ValueError:
        return None
