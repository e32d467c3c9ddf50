"""Filters that compute addresses and subnets."""

from typing import Any

import netaddr
from netaddr import IPNetwork

from runner.template.filters.ip_queries import parse, step, usable
from runner.template.values import is_list

MAC_DIALECTS = {
    "bare": netaddr.mac_bare,
    "cisco": netaddr.mac_cisco,
    "eui48": netaddr.mac_eui48,
    "linux": netaddr.mac_unix_expanded,
    "pgsql": netaddr.mac_pgsql,
    "postgresql": netaddr.mac_pgsql,
    "psql": netaddr.mac_pgsql,
    "unix": netaddr.mac_unix,
    "win": netaddr.mac_eui48,
}


def _network(value: Any) -> IPNetwork:
    network = parse(value)
    if network is None:
        raise ValueError(f"{value!r} is not an address or a network")
    return network


def _whole(number: Any) -> int:
    """It is often text, cut from a host's name."""
    if isinstance(number, float) and not number.is_integer():
        raise ValueError(f"{number} is not a whole number")
    return int(number)


def ipmath(value: Any, amount: Any) -> str:
    return str(_network(value).ip + _whole(amount))


def nthhost(value: Any, query: Any = "") -> Any:
    network = parse(value)
    if network is None or query == "" or not -network.size <= int(query) < network.size:
        return False
    return str(network[int(query)])


def next_nth_usable(value: Any, offset: Any) -> Any:
    network = parse(value)
    return network is not None and step(network, _whole(offset))


def previous_nth_usable(value: Any, offset: Any) -> Any:
    return next_nth_usable(value, -_whole(offset))


def ipsubnet(value: Any, query: Any = "", index: Any = None) -> Any:
    network = parse(value)
    if network is None:
        return False
    if query == "":
        return str(network.cidr)
    if not str(query).isdigit():
        outer = _network(query)
        if network not in outer:
            raise ValueError(f"{value} is not in the subnet {query}")
        return str((network.first - outer.first) // network.size + 1)
    if int(query) > (32 if network.version == 4 else 128):
        return False
    if network.size == 1:
        wider = IPNetwork(str(network.ip)).supernet(int(query))
        position = int(index or 0)
        return str(wider[position]) if -len(wider) <= position < len(wider) else False
    return _subnet(network, int(query), index)


def _subnet(network: IPNetwork, prefix: int, index: Any) -> Any:
    if prefix < network.prefixlen:
        return False
    count = 2 ** (prefix - network.prefixlen)
    if index is None:
        return str(count)
    if not -count <= int(index) < count:
        return False
    return f"{network[int(index) % count * (network.size // count)]}/{prefix}"


def cidr_merge(value: Any, action: str = "merge") -> Any:
    if not is_list(value):
        raise TypeError("it needs a list of addresses")
    if action == "merge":
        return [str(network) for network in netaddr.cidr_merge(value)]
    if action != "span":
        raise ValueError(f"the action is merge or span, not {action!r}")
    if len(value) < 2:
        return str(_network(value[0])) if value else None
    return str(netaddr.spanning_cidr(value))


def network_in_network(value: Any, test: Any) -> bool:
    outer, inner = parse(value), parse(test)
    return outer is not None and inner is not None and inner in outer


def network_in_usable(value: Any, test: Any) -> bool:
    if not network_in_network(value, test):
        return False
    hosts, inner = usable(_network(value)), _network(test)
    return inner.first in hosts and inner.last in hosts


def reduce_on_network(value: Any, network: Any) -> list[Any]:
    return [member for member in value if network_in_network(network, member)]


def ip4_hex(value: str, delimiter: str = "") -> str:
    return delimiter.join(f"{octet:02x}" for octet in _network(value).ip.words)


def hwaddr(value: Any, query: str = "") -> Any:
    if is_list(value):
        return [answer for member in value if (answer := hwaddr(member, query))]
    try:
        address = netaddr.EUI(value)
    except (netaddr.AddrFormatError, TypeError):
        if query in ("", "bool"):
            return False if query else None
        raise ValueError(f"{value!r} is not a hardware address") from None
    if query in ("", "bool", "int"):
        return {"": value, "bool": True, "int": int(address)}[query]
    if query not in MAC_DIALECTS:
        raise ValueError(f"the format is one of {', '.join(MAC_DIALECTS)}, not {query!r}")
    address.dialect = MAC_DIALECTS[query]
    return str(address)


macaddr = hwaddr
