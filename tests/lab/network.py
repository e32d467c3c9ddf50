"""The private bridge that joins the control plane and the nodes. Nothing routes out of it."""

import json
from dataclasses import dataclass
from pathlib import Path

from tests.lab.settings import RUN
from tests.lab.system import LabError, run, succeeds, write

RECORD = RUN / "network.json"
NODE_NUMBERS = range(16, 255)  # below them lies the range of Service addresses


@dataclass(frozen=True)
class Network:
    """Each lab on a machine has its own slot, and with it its own link names and subnet."""

    slot: int

    @classmethod
    def create(cls):
        for network in map(cls, range(1, 10)):
            if succeeds("ip", "link", "add", network.bridge, "address", network.mac(1), "type", "bridge"):
                write(RECORD, json.dumps(network.slot))
                run("ip", "address", "add", f"{network.host}/24", "dev", network.bridge)
                run("ip", "link", "set", network.bridge, "up")
                return network
        raise LabError("cannot add a bridge: kplay1 to kplay9 all exist, or the kernel has no bridges")

    @classmethod
    def current(cls):
        return cls(json.loads(RECORD.read_text()))

    @property
    def bridge(self):
        return f"kplay{self.slot}"

    @property
    def host(self):
        return self.address(1)

    @property
    def repository_url(self):
        return f"http://{self.host}:8080"

    def address(self, number):
        return f"10.215.{self.slot}.{number}"

    def link(self, number):
        return f"{self.bridge}-{number}"

    def mac(self, number):
        """Fixed for each address, so that no neighbour's ARP cache is wrong when a number is used again."""
        return f"02:6b:70:00:{self.slot:02x}:{number:02x}"


def delete_link(name):
    # It may vanish by itself at any moment, along with the namespace of its other end.
    if not succeeds("ip", "link", "delete", name) and Path("/sys/class/net", name).exists():
        raise LabError(f"cannot delete the link {name}")
