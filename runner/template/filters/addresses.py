"""The address filters and tests of ansible.utils. netaddr loads when the first is called."""

from collections.abc import Callable
from importlib import import_module
from typing import Any


def _from(module: str, names: str) -> dict[str, Callable[..., Any]]:
    def deferred(name: str) -> Callable[..., Any]:
        def call(*args: Any, **kwargs: Any) -> Any:
            return getattr(import_module(f"{__package__}.{module}"), name)(*args, **kwargs)

        return call

    return {name: deferred(name) for name in names.split()}


FILTERS = _from("ip_queries", "ipaddr ipv4 ipv6 ipwrap") | _from(
    "ip_arithmetic",
    "cidr_merge hwaddr ip4_hex ipmath ipsubnet macaddr network_in_network network_in_usable next_nth_usable "
    "nthhost previous_nth_usable reduce_on_network",
)
TESTS = _from(
    "ip_tests",
    "in_any_network in_network in_one_network ip ip_address ipv4 ipv4_address ipv4_netmask ipv6 ipv6_address "
    "loopback mac multicast private public subnet_of supernet_of",
)
