"""Tests on addresses. What is not an address fails the test; it is not an error."""

import ipaddress
import re
from collections.abc import Callable
from typing import Any

MAC = re.compile(r"\w\w([:-])\w\w(\1\w\w){4}|\w{4}(\.\w{4}){2}|\w{12}".replace(r"\w", "[0-9a-fA-F]"))


def _lenient(test: Callable[..., Any]) -> Callable[..., bool]:
    def lenient(*args: Any) -> bool:
        try:
            return bool(test(*args))
        except ValueError:
            return False

    return lenient


def _inside(inner: Any, outer: Any) -> bool:
    small: Any = ipaddress.ip_network(inner)
    large = ipaddress.ip_network(outer)
    return small.version == large.version and bool(small.subnet_of(large))


in_network = subnet_of = _lenient(_inside)
ip = _lenient(ipaddress.ip_network)
ip_address = _lenient(ipaddress.ip_address)
ipv4 = _lenient(ipaddress.IPv4Network)
ipv4_address = _lenient(ipaddress.IPv4Address)
ipv4_netmask = _lenient(lambda mask: str(ipaddress.IPv4Network(f"0.0.0.0/{mask}").netmask) == mask)
ipv6 = _lenient(ipaddress.IPv6Network)
ipv6_address = _lenient(ipaddress.IPv6Address)
loopback = _lenient(lambda value: ipaddress.ip_address(value).is_loopback)
mac = _lenient(lambda value: MAC.fullmatch(str(value)))
multicast = _lenient(lambda value: ipaddress.ip_address(value).is_multicast)
private = _lenient(lambda value: ipaddress.ip_address(value).is_private)
public = _lenient(lambda value: ipaddress.ip_address(value).is_global)


def supernet_of(outer: Any, inner: Any) -> bool:
    return in_network(inner, outer)


def in_any_network(value: Any, networks: list[Any]) -> bool:
    return any(in_network(value, network) for network in networks)


def in_one_network(value: Any, networks: list[Any]) -> bool:
    return sum(in_network(value, network) for network in networks) == 1
