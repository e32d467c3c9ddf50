"""`ipaddr` and its closest relatives: a value is tested, and what does not pass gives False."""

from collections.abc import Callable
from typing import Any

from netaddr import AddrFormatError, IPAddress, IPNetwork

from runner.template.values import is_list


def parse(value: Any, version: int | None = None) -> IPNetwork | None:
    if not value or isinstance(value, bool):
        return None
    address, slash, prefix = str(value).partition("/")
    try:
        if address.isdigit():
            address = str(IPAddress(int(address), None if slash else version))
        network = IPNetwork(address + slash + prefix)
    except (AddrFormatError, ValueError):
        return None
    return network if version in (None, network.version) else None


def usable(network: IPNetwork) -> range:
    """The addresses that hosts may take, as numbers."""
    edge = 1 if network.size > 2 else 0
    return range(network.first + edge, network.last - edge + 1)


def text(number: int, network: IPNetwork) -> str:
    return str(IPAddress(number, network.version))


def step(network: IPNetwork, distance: int) -> str | None:
    """The usable address at that distance from the network's own."""
    number = int(network.ip) + distance
    return text(number, network) if network.size > 1 and number in usable(network) else None


def _is_host(network: IPNetwork) -> bool:
    return bool(network.size <= 2 or network.ip != network.network)


def _address(network: IPNetwork) -> str | None:
    return str(network.ip) if _is_host(network) or network.version == 6 else None


def _host_with_prefix(network: IPNetwork) -> str | bool:
    return int(network.ip) in usable(network) and str(network)


def _edge(network: IPNetwork, index: int) -> str | None:
    return text(usable(network)[index], network) if network.size > 1 else None


def _peer(network: IPNetwork) -> str:
    ends = usable(network)
    if network.size not in (2, 4) or int(network.ip) not in ends:
        raise ValueError(f"{network} is not one end of a point-to-point network")
    return text(ends[0] + ends[1] - int(network.ip), network)


def _as_ipv4(network: IPNetwork) -> str | None:
    convertible = network.version == 4 or network.ip.is_ipv4_mapped() or network.ip.is_ipv4_compat()
    return str(network.ipv4()) if convertible else None


def _6to4(network: IPNetwork) -> str | bool:
    if network.version == 6:
        return network in IPNetwork("2002::/16") and str(network)
    if network.ip.is_multicast() or (network.size > 1 and network.ip == network.network):
        return False
    return "2002:{:02x}{:02x}:{:02x}{:02x}::1/48".format(*network.ip.words)


def _is_public(address: IPAddress) -> bool:
    special = address.is_loopback() or address.is_netmask() or address.is_hostmask()
    return bool(address.is_unicast() and address.is_global() and not special)


def _wrapped(network: IPNetwork) -> str:
    return f"[{network.ip}]" + (f"/{network.prefixlen}" if network.size > 1 else "")


# Each gives its answer; True stands for the value itself, and None for no answer.
_SPELLINGS: dict[str, Callable[[IPNetwork], Any]] = {
    "6to4": _6to4,
    "address ip": _address,
    "address/prefix gateway gw host/prefix hostnet router": _host_with_prefix,
    "broadcast": lambda net: str(net.broadcast) if net.size > 2 else None,
    "cidr": str,
    "first_usable": lambda net: _edge(net, 0),
    "host": lambda net: str(net) if _is_host(net) else None,
    "hostmask wildcard": lambda net: str(net.hostmask),
    "ip/prefix": lambda net: str(net) if net.size > 1 and _is_host(net) else None,
    "ip_netmask": lambda net: f"{net.ip} {net.netmask}" if net.size > 1 and _is_host(net) else None,
    "ipv4 v4": lambda net: net.version == 4 or _as_ipv4(net) or False,
    "ipv6 v6": lambda net: net.version == 6 or str(net.ipv6()),
    "last_usable": lambda net: _edge(net, -1),
    "link-local": lambda net: net.ip.is_link_local() or None,
    "lo loopback": lambda net: net.ip.is_loopback() or None,
    "multicast": lambda net: net.is_multicast() or None,
    "net": lambda net: str(net.cidr) if net.size > 1 and net.ip == net.network else None,
    "netmask": lambda net: str(net.netmask),
    "network network_id": lambda net: str(net.network),
    "network/prefix subnet": lambda net: str(net.cidr),
    "network_netmask": lambda net: f"{net.network} {net.netmask}",
    "network_wildcard": lambda net: f"{net.network} {net.hostmask}",
    "next_usable": lambda net: step(net, 1),
    "peer": _peer,
    "prefix": lambda net: net.prefixlen,
    "previous_usable": lambda net: step(net, -1),
    "private": lambda net: not net.ip.is_global() or None,
    "public": lambda net: _is_public(net.ip) or None,
    "range_usable": lambda net: f"{_edge(net, 0)}-{_edge(net, -1)}" if net.size > 1 else None,
    "revdns": lambda net: net.ip.reverse_dns,
    "size": lambda net: net.size,
    "size_usable": lambda net: usable(net).stop - usable(net).start if net.size > 1 else 0,
    "type": lambda net: "address" if net.size == 1 or net.ip != net.network else "network",
    "unicast": lambda net: net.is_unicast() or None,
    "version": lambda net: net.version,
    "wrap": lambda net: net.version == 4 or _wrapped(net),
}
QUERIES = {name: query for names, query in _SPELLINGS.items() for name in names.split()}


def ipaddr(value: Any, query: Any = "", version: int | None = None) -> Any:
    if is_list(value):
        return [answer for member in value if (answer := ipaddr(member, query, version))]
    network = parse(value, version or None)
    if network is None:
        return False
    has_prefix = "/" in str(value)
    spelled = str(network if has_prefix else network.ip)
    if query in ("", None):
        return spelled
    if query == "bool":
        return True
    if query == "int":
        return f"{int(network.ip)}/{network.prefixlen}" if has_prefix else int(network.ip)
    if network.size == 1 and _is_index(query):
        return str(value) if has_prefix else spelled
    answer = QUERIES[query](network) if query in QUERIES else _select(network, query)
    return (str(network) if str(value).partition("/")[0].isdigit() else value) if answer is True else answer


def _is_index(query: Any) -> bool:
    return str(query).removeprefix("-").isdigit()


def _select(network: IPNetwork, query: Any) -> Any:
    """A number picks an address of the network; a network asks whether the value is inside it."""
    if _is_index(query):
        inside = -network.size <= int(query) < network.size
        return inside and f"{network[int(query)]}/{network.prefixlen}"
    outer = parse(query)
    if outer is None:
        raise ValueError(f"{query!r} is neither a query, an index nor a network")
    return network in outer or None


def ipv4(value: Any, query: Any = "") -> Any:
    return ipaddr(value, query, 4)


def ipv6(value: Any, query: Any = "") -> Any:
    return ipaddr(value, query, 6)


def ipwrap(value: Any, query: Any = "") -> Any:
    if is_list(value):
        return [ipwrap(member, query) for member in value]
    return (ipaddr(value, query) and ipaddr(value, "wrap")) or value
