"""Asks the kernel about links, addresses and routes (rtnetlink(7)). Nothing is sent to any network."""

import socket
import struct
from collections.abc import Iterator
from typing import NamedTuple

_GET_LINK, _GET_ADDRESS, _GET_ROUTE = 18, 22, 26
_REQUEST, _DUMP = 0x1, 0x300
_ERROR, _DONE = 2, 3
_HEADER = struct.Struct("=IHHII")
_ATTRIBUTE = struct.Struct("=HH")
_LINK = struct.Struct("=BxHiII")
_ADDRESS = struct.Struct("=BBBBI")
_ROUTE = struct.Struct("=BBBBBBBBI")

_IFLA_ADDRESS, _IFLA_IFNAME, _IFLA_MTU, _IFLA_MASTER, _IFLA_OPERSTATE, _IFLA_LINKINFO = 1, 3, 4, 10, 16, 18
_IFLA_PROMISCUITY, _IFLA_INFO_KIND, _OPER_DOWN = 30, 1, 2
_IFA_ADDRESS, _IFA_LOCAL, _IFA_LABEL, _IFA_BROADCAST = 1, 2, 3, 4
_RTA_DST, _RTA_OIF, _RTA_GATEWAY, _RTA_PREFSRC = 1, 4, 5, 7
_LOCAL_TABLE, _LOCAL_ROUTE = 255, 2


class Link(NamedTuple):
    number: int
    name: str
    hardware_type: int
    kind: str  # "veth", "bridge", "bond"; empty for real hardware.
    mac: str
    mtu: int
    active: bool
    promiscuous: bool
    master: int


class Address(NamedTuple):
    link: int
    family: int
    address: str
    prefix: int
    scope: int
    broadcast: str
    label: str


class Route(NamedTuple):
    link: int
    source: str
    gateway: str


def links() -> Iterator[Link]:
    for body in _ask(_GET_LINK, bytes(_LINK.size), _DUMP):
        _, hardware_type, number, _, _ = _LINK.unpack_from(body)
        found = _attributes(body, _LINK.size)
        yield Link(
            number,
            _text(found[_IFLA_IFNAME]),
            hardware_type,
            _text(_attributes(found.get(_IFLA_LINKINFO, b""), 0).get(_IFLA_INFO_KIND)),
            found.get(_IFLA_ADDRESS, b"").hex(":"),
            _number(found.get(_IFLA_MTU)),
            found.get(_IFLA_OPERSTATE) != bytes([_OPER_DOWN]),
            _number(found.get(_IFLA_PROMISCUITY)) > 0,
            _number(found.get(_IFLA_MASTER)),
        )


def addresses() -> Iterator[Address]:
    for body in _ask(_GET_ADDRESS, bytes(_ADDRESS.size), _DUMP):
        family, prefix, _, scope, link = _ADDRESS.unpack_from(body)
        if family in (socket.AF_INET, socket.AF_INET6):
            found = _attributes(body, _ADDRESS.size)
            address = _ip(family, found.get(_IFA_LOCAL) or found.get(_IFA_ADDRESS))
            broadcast = _ip(family, found.get(_IFA_BROADCAST))
            yield Address(link, family, address, prefix, scope, broadcast, _text(found.get(_IFA_LABEL)))


def route_to(family: int, destination: str) -> Route | None:
    packed = socket.inet_pton(family, destination)
    question = _ROUTE.pack(family, len(packed) * 8, 0, 0, 0, 0, 0, 0, 0)
    for body in _ask(_GET_ROUTE, question + _ATTRIBUTE.pack(len(packed) + 4, _RTA_DST) + packed):
        found = _attributes(body, _ROUTE.size)
        source, gateway = (_ip(family, found.get(key)) for key in (_RTA_PREFSRC, _RTA_GATEWAY))
        return Route(_number(found.get(_RTA_OIF)), source, gateway)
    return None


def local_routes(family: int) -> Iterator[str]:
    """The addresses and ranges that the host takes for its own."""
    for body in _ask(_GET_ROUTE, bytes([family]).ljust(_ROUTE.size, b"\0"), _DUMP):
        its_family, prefix, _, _, table, _, _, kind, _ = _ROUTE.unpack_from(body)
        if (its_family, table, kind) == (family, _LOCAL_TABLE, _LOCAL_ROUTE):
            packed = _attributes(body, _ROUTE.size).get(_RTA_DST, b"")
            if packed:
                yield _ip(family, packed) + ("" if prefix == len(packed) * 8 else f"/{prefix}")


def _ask(kind: int, question: bytes, flags: int = 0) -> Iterator[bytes]:
    """The bodies of the answer. There are none if the kernel says no, as for a route that it lacks."""
    with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, socket.NETLINK_ROUTE) as kernel:
        kernel.send(_HEADER.pack(_HEADER.size + len(question), kind, _REQUEST | flags, 1, 0) + question)
        while True:
            data, offset = kernel.recv(1 << 17), 0
            while offset < len(data):
                length, answer, *_ = _HEADER.unpack_from(data, offset)
                if answer in (_ERROR, _DONE):
                    return
                yield data[offset + _HEADER.size : offset + length]
                offset += (length + 3) & ~3
            if not flags:
                return


def _attributes(body: bytes, offset: int) -> dict[int, bytes]:
    found = {}
    while offset < len(body):
        length, kind = _ATTRIBUTE.unpack_from(body, offset)
        found[kind & 0x3FFF] = body[offset + 4 : offset + length]
        offset += (length + 3) & ~3
    return found


def _text(value: bytes | None) -> str:
    return (value or b"").rstrip(b"\0").decode(errors="surrogateescape")


def _number(value: bytes | None) -> int:
    return int(struct.unpack("=I", value)[0]) if value else 0


def _ip(family: int, packed: bytes | None) -> str:
    return socket.inet_ntop(family, packed) if packed else ""
