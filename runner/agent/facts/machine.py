"""Processors, memory and firmware."""

import os
import re

from runner.agent.facts import storage
from runner.agent.facts.sources import Facts, Gathering, read

_FIRMWARE = (
    "bios_date bios_vendor bios_version board_asset_tag board_name board_serial board_vendor board_version "
    "chassis_asset_tag chassis_serial chassis_vendor chassis_version product_name product_serial "
    "product_uuid product_version"
)
_CHASSIS_TYPES = (  # In the order of the SMBIOS specification.
    "Unknown,Other,Unknown,Desktop,Low Profile Desktop,Pizza Box,Mini Tower,Tower,Portable,Laptop,Notebook,"
    "Hand Held,Docking Station,All In One,Sub Notebook,Space-saving,Lunch Box,Main Server Chassis,"
    "Expansion Chassis,Sub Chassis,Bus Expansion Chassis,Peripheral Chassis,RAID Chassis,Rack Mount Chassis,"
    "Sealed-case PC,Multi-system,CompactPCI,AdvancedTCA,Blade,Blade Enclosure,Tablet,Convertible,Detachable,"
    "IoT Gateway,Embedded PC,Mini PC,Stick PC"
)
_PROCESSOR_LINE = re.compile(
    r"^(processor|vendor_id|model name|cpu|physical id|cpu cores|siblings|flags)\s*: ?(.*)", re.MULTILINE
)


def hardware(gathering: Gathering) -> Facts:
    return {
        **processors(read("/proc/cpuinfo")),
        "processor_nproc": len(os.sched_getaffinity(0))
        if hasattr(os, "sched_getaffinity")
        else os.cpu_count(),
        **memory(read("/proc/meminfo")),
        **_firmware(),
        "uptime_seconds": int(float(read("/proc/uptime").partition(" ")[0] or 0)),
        **storage.disks(gathering),
    }


def processors(cpuinfo: str) -> Facts:
    lines = _PROCESSOR_LINE.findall(cpuinfo)
    last = dict(lines)
    threads = sum(name == "processor" for name, _ in lines)
    sockets = len({value for name, value in lines if name == "physical id"}) or threads
    cores = int(last.get("cpu cores", 1))
    return {
        "processor": [
            value for name, value in lines if name in ("processor", "vendor_id", "model name", "cpu")
        ],
        "processor_count": sockets,
        "processor_cores": cores,
        "processor_threads_per_core": max(int(last.get("siblings", 1)) // cores, 1),
        "processor_vcpus": threads,
        **({"flags": last["flags"].split()} if "flags" in last else {}),
    }


def memory(meminfo: str) -> Facts:
    sizes = {name: int(size) // 1024 for name, size in re.findall(r"^(\w+):\s+(\d+)", meminfo, re.MULTILINE)}
    total, free, buffers, cached, swap, swap_free, swap_cached = (
        sizes.get(name, 0)
        for name in ("MemTotal", "MemFree", "Buffers", "Cached", "SwapTotal", "SwapFree", "SwapCached")
    )
    reclaimable = free + buffers + cached
    return {
        "memtotal_mb": total,
        "memfree_mb": free,
        "swaptotal_mb": swap,
        "swapfree_mb": swap_free,
        "memory_mb": {
            "real": {"total": total, "free": free, "used": total - free},
            "nocache": {"free": reclaimable, "used": total - reclaimable},
            "swap": {"total": swap, "free": swap_free, "used": swap - swap_free, "cached": swap_cached},
        },
    }


def dmi(name: str) -> str:
    return read(f"/sys/devices/virtual/dmi/id/{name}")


def _firmware() -> Facts:
    facts = {name: dmi(name) for name in _FIRMWARE.split()}
    facts["system_vendor"] = dmi("sys_vendor")
    chassis = {str(number): name for number, name in enumerate(_CHASSIS_TYPES.split(","))}
    facts["form_factor"] = chassis.get(dmi("chassis_type"), "")
    return {name: value or "NA" for name, value in facts.items()}
