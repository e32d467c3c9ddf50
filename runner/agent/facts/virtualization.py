"""What the host runs in, and what it can run. The pod that kplay came through does not count."""

import os
import re
from collections.abc import Iterator

from runner.agent.facts.machine import dmi
from runner.agent.facts.sources import Facts, Gathering, read

_FIRMWARE_SIGNS = (  # The first that matches names the hypervisor.
    ("sys_vendor", "oVirt", "oVirt"),
    ("product_name", "RHEV Hypervisor", "RHEV"),
    ("product_name", "KVM|KVM Server|Bochs|AHV", "kvm"),
    ("product_name", "VMware.*", "VMware"),
    ("product_name", "OpenStack (Compute|Nova)", "openstack"),
    ("bios_vendor", "Xen", "xen"),
    ("bios_vendor", "innotek GmbH", "virtualbox"),
    ("bios_vendor", "Amazon EC2|DigitalOcean|Hetzner", "kvm"),
    ("sys_vendor", "QEMU|Amazon EC2|DigitalOcean|Google|Scaleway|Nutanix", "kvm"),
    ("sys_vendor", "KubeVirt", "KubeVirt"),
    ("sys_vendor", "Microsoft Corporation", "VirtualPC"),
    ("sys_vendor", "Parallels Software International Inc.", "parallels"),
    ("sys_vendor", "OpenStack Foundation", "openstack"),
)


def virtual(gathering: Gathering) -> Facts:
    enclosing, hosted = list(containers()), list(_hosted())
    guest = [*enclosing, *(["container"] if enclosing else []), *_hypervisors()]
    kind, role = (guest[0], "guest") if guest else (hosted[0], "host") if hosted else ("NA", "NA")
    return {
        "virtualization_type": kind,
        "virtualization_role": role,
        "virtualization_tech_guest": sorted(set(guest)),
        "virtualization_tech_host": sorted(set(hosted)),
    }


def containers() -> Iterator[str]:
    groups = read("/proc/1/cgroup")
    for sign, name in (("/docker[/-]", "docker"), ("/lxc/|/machine.slice/machine-lxc", "lxc")):
        if re.search(sign, groups):
            yield name
    if declared := re.search(r"(?:^|\0)container=([^\0]+)", read("/proc/1/environ")):
        yield declared[1] if declared[1] in ("lxc", "podman") else "container"
    if os.path.exists("/proc/vz") and not os.path.exists("/proc/bc"):
        yield "openvz"
    if manager := read("/run/systemd/container"):
        yield manager
    if os.path.exists("/.dockerenv"):
        yield "docker"


def _is_xen_host() -> bool:
    return "control_d" in read("/proc/xen/capabilities")


def _hypervisors() -> Iterator[str]:
    if os.path.exists("/proc/xen") and not _is_xen_host():
        yield "xen"
    yield from (name for field, sign, name in _FIRMWARE_SIGNS if re.fullmatch(sign, dmi(field)))
    if re.search(r"^model name.*(QEMU Virtual CPU|Common KVM)", read("/proc/cpuinfo"), re.MULTILINE):
        yield "kvm"


def _hosted() -> Iterator[str]:
    if _is_xen_host():
        yield "xen"
    if os.path.exists("/dev/kvm") or os.path.exists("/sys/module/kvm/initstate"):
        yield "kvm"
    if os.path.exists("/sys/module/vboxdrv"):
        yield "virtualbox"
