"""Network interfaces, addresses and default routes."""

import socket
from socket import AF_INET, AF_INET6

from runner.agent.facts import netlink
from runner.agent.facts.netlink import Address, Link
from runner.agent.facts.sources import Facts, Gathering, link_name, read

_TYPES = {1: "ether", 32: "infiniband", 512: "ppp", 772: "loopback", 65534: "tunnel"}
_SCOPES = {0: "global", 200: "site", 253: "link", 254: "host"}
# The default interface is the one that would carry a packet to these, as in Ansible. None is sent.
_FAR_AWAY: dict[int, str] = {AF_INET: "8.8.8.8", AF_INET6: "2404:6800:400a:800::1012"}


def network(gathering: Gathering) -> Facts:
    if not hasattr(socket, "AF_NETLINK"):
        return {}
    links = {link.number: link for link in netlink.links()}
    addresses = [address for address in netlink.addresses() if address.link in links]
    devices = {link.name: _device(link, links) for link in links.values()}
    for address in addresses:
        _assign(address, links[address.link].name, devices)
    outward = [each for each in addresses if each.address != "::1" and not each.address.startswith("127.")]
    return {
        **{name.replace(":", "_"): device for name, device in devices.items()},
        "interfaces": [name.replace(":", "_") for name in devices],
        "default_ipv4": _default(AF_INET, links, addresses, devices),
        "default_ipv6": _default(AF_INET6, links, addresses, devices),
        "all_ipv4_addresses": [each.address for each in outward if each.family == AF_INET],
        "all_ipv6_addresses": [each.address for each in outward if each.family == AF_INET6],
        "locally_reachable_ips": {
            "ipv4": list(dict.fromkeys(netlink.local_routes(AF_INET))),
            "ipv6": list(dict.fromkeys(netlink.local_routes(AF_INET6))),
        },
    }


def _device(link: Link, links: dict[int, Link]) -> Facts:
    folder = f"/sys/class/net/{link.name}"
    device: Facts = {
        "device": link.name,
        "type": _TYPES.get(link.hardware_type, "unknown"),
        "mtu": link.mtu,
        "active": link.active,
        "promisc": link.promiscuous,
    }
    if link.mac and link.mac != "00:00:00:00:00:00":
        device["macaddress"] = link.mac
    if speed := read(f"{folder}/speed"):
        device["speed"] = int(speed)
    if not link.kind:
        hardware = {
            "module": link_name(f"{folder}/device/driver/module"),
            "pciid": link_name(f"{folder}/device"),
        }
        device |= {name: value for name, value in hardware.items() if value}
    elif link.kind == "bridge":
        device |= {
            "type": "bridge",
            "interfaces": [port.name for port in links.values() if port.master == link.number],
            "id": read(f"{folder}/bridge/bridge_id"),
            "stp": read(f"{folder}/bridge/stp_state") == "1",
        }
    elif link.kind == "bond":
        device |= _bond(f"{folder}/bonding")
    if link.master in links and links[link.master].kind == "bond":
        device["perm_macaddress"] = read(f"{folder}/bonding_slave/perm_hwaddr")
    return device


def _bond(folder: str) -> Facts:
    bond: Facts = {
        name: read(f"{folder}/{name}").partition(" ")[0] for name in ("mode", "miimon", "lacp_rate")
    }
    if primary := read(f"{folder}/primary"):
        bond |= {"primary": primary, "all_slaves_active": read(f"{folder}/all_slaves_active") == "1"}
    return {"type": "bonding", "slaves": read(f"{folder}/slaves").split(), **bond}


def _describe(address: Address) -> Facts:
    common = {"address": address.address, "prefix": str(address.prefix)}
    if address.family == AF_INET6:
        return common | {"scope": _SCOPES.get(address.scope, str(address.scope))}
    mask = (1 << 32) - (1 << 32 - address.prefix)
    subnet = int.from_bytes(socket.inet_aton(address.address)) & mask
    return common | {
        "broadcast": address.broadcast,
        "netmask": socket.inet_ntoa(mask.to_bytes(4)),
        "network": socket.inet_ntoa(subnet.to_bytes(4)),
    }


def _assign(address: Address, name: str, devices: dict[str, Facts]) -> None:
    device = devices.setdefault(address.label or name, {})  # A label such as eth0:1 counts as an interface.
    if address.family == AF_INET6:
        device.setdefault("ipv6", []).append(_describe(address))
    elif "ipv4" in device:
        device.setdefault("ipv4_secondaries", []).append(_describe(address))
    else:
        device["ipv4"] = _describe(address)


def _default(
    family: int, links: dict[int, Link], addresses: list[Address], devices: dict[str, Facts]
) -> Facts:
    route = netlink.route_to(family, _FAR_AWAY[family])
    if not route or route.link not in links:
        return {}
    link = links[route.link]
    default: Facts = {"interface": link.name} | ({"gateway": route.gateway} if route.gateway else {})
    if address := next((each for each in addresses if each.address == route.source), None):
        owner = links[address.link]
        default |= _describe(address) | {
            "macaddress": owner.mac,
            "mtu": owner.mtu,
            "type": devices[owner.name]["type"],
        }
        if family == AF_INET:
            default["alias"] = address.label
    return default
