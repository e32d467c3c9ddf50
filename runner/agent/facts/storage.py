"""Block devices, mounts, volume groups and the host's names on storage networks."""

import os
import re
from functools import partial

from runner.agent.facts.sources import Facts, Gathering, entries, link_name, read, within
from runner.agent.host.commands import UNTRANSLATED, run, which
from runner.agent.host.mounts import mounted, unescape

Links = dict[str, dict[str, list[str]]]  # By kind of link, then by device.


def disks(gathering: Gathering) -> Facts:
    links = _device_links()

    return {
        "device_links": links,
        "devices": {name: _disk(name, links) for name in entries("/sys/block")},
        "mounts": _mounts(links, gathering),
        "lvm": _lvm(gathering),
    }


def iscsi(gathering: Gathering) -> Facts:
    name = re.search(r"^InitiatorName=(.*)", read("/etc/iscsi/initiatorname.iscsi"), re.MULTILINE)
    return {"iscsi_iqn": name[1] if name else ""}


def nvme(gathering: Gathering) -> Facts:
    name = re.search(r"^nqn\..*", read("/etc/nvme/hostnqn"), re.MULTILINE)
    return {"hostnqn": name[0] if name else ""}


def fibre_channel_wwn(gathering: Gathering) -> Facts:
    ports = (read(f"/sys/class/fc_host/{host}/port_name") for host in entries("/sys/class/fc_host"))
    return {"fibre_channel_wwn": [port.removeprefix("0x") for port in ports]}


def _device_links() -> Links:
    links: Links = {"ids": {}, "uuids": {}, "labels": {}, "masters": {}}
    for kind in ("id", "uuid", "label"):
        for name in entries(f"/dev/disk/by-{kind}"):
            links[f"{kind}s"].setdefault(link_name(f"/dev/disk/by-{kind}/{name}"), []).append(name)
    for master in entries("/sys/block"):
        for member in entries(f"/sys/block/{master}/slaves"):
            links["masters"].setdefault(member, []).append(master)
    return links


def _size(sectors: int) -> str:
    size = sectors * 512
    power = max(size.bit_length() - 1, 0) // 10
    return f"{size / 1024**power:.2f} {('Bytes', 'KB', 'MB', 'GB', 'TB', 'PB', 'EB')[power]}"


def _extent(folder: str, links: Links) -> Facts:
    """What a disk and a partition have in common."""
    sectors = int(read(f"{folder}/size") or 0)
    return {
        "sectors": sectors,
        "size": _size(sectors),
        "links": {kind: links[kind].get(os.path.basename(folder), []) for kind in links},
        "holders": [read(f"/sys/block/{name}/dm/name") or name for name in entries(f"{folder}/holders")],
    }


def _disk(name: str, links: Links) -> Facts:
    folder = f"/sys/block/{name}"
    sector_size = read(f"{folder}/queue/logical_block_size") or "512"
    scheduler = re.search(r"\[(.*)\]", read(f"{folder}/queue/scheduler"))
    disk = {
        **_extent(folder, links),
        **{
            key: read(f"{folder}/device/{key}") or None
            for key in ("vendor", "model", "sas_address", "sas_device_handle")
        },
        "virtual": 1,
        "host": "",
        "removable": read(f"{folder}/removable"),
        "rotational": read(f"{folder}/queue/rotational"),
        "support_discard": read(f"{folder}/queue/discard_granularity"),
        "scheduler_mode": scheduler[1] if scheduler else "",
        "sectorsize": sector_size,
        "partitions": {
            part: {
                **_extent(f"{folder}/{part}", links),
                "start": read(f"{folder}/{part}/start"),
                "sectorsize": int(sector_size),
                "uuid": _uuid(part, links),
            }
            for part in entries(folder)
            if part.startswith(name)
        },
    }
    if serial := read(f"{folder}/device/serial"):
        disk["serial"] = serial
    if wwn := [link for link in links["ids"].get(name, []) if link.startswith("wwn-")]:
        disk["wwn"] = wwn[0].removeprefix("wwn-")
    return disk


def _uuid(device: str, links: Links) -> str | None:
    return next(iter(links["uuids"].get(device, [])), None)


def _mounts(links: Links, gathering: Gathering) -> list[Facts]:
    if not (table := read("/proc/self/mounts")):
        return []
    kernel = {mount.path: mount for mount in mounted()}
    mounts: list[Facts] = []
    # One for each file system: a node has hundreds of bind mounts of the same few.
    paths: dict[str, str] = {}
    for line in table.split("\n"):
        source, path, fstype, options, dump, passno = map(unescape, line.split(" "))
        if (source.startswith(("/", "\\")) or ":/" in source) and fstype != "none" and path in kernel:
            paths.setdefault(kernel[path].device, path)
            device = link_name(source) if source.startswith("/dev/") else ""
            mounts.append(
                {
                    "mount": path,
                    "device": source,
                    "fstype": fstype,
                    "options": options if kernel[path].root == "/" else f"{options},bind",
                    "dump": int(dump),
                    "passno": int(passno),
                    "uuid": _uuid(device or source.removeprefix("/dev/"), links) or "N/A",
                }
            )
    answers = within(gathering.timeout, [partial(_usage, path) for path in paths.values()])
    usage = dict(zip(paths, answers, strict=True))
    for device, path in paths.items():
        if usage[device] is None:
            gathering.warn(
                f"the mount {path} gave no answer in {gathering.timeout} s, so its facts have no sizes"
            )
    return [mount | (usage[kernel[mount["mount"]].device] or {}) for mount in mounts]


def _usage(path: str) -> Facts:
    try:
        usage = os.statvfs(path)
    except OSError:
        return {}
    return {
        "size_total": usage.f_frsize * usage.f_blocks,
        "size_available": usage.f_frsize * usage.f_bavail,
        "block_size": usage.f_bsize,
        "block_total": usage.f_blocks,
        "block_available": usage.f_bavail,
        "block_used": usage.f_blocks - usage.f_bavail,
        "inode_total": usage.f_files,
        "inode_available": usage.f_favail,
        "inode_used": usage.f_files - usage.f_favail,
    }


_LVM_REPORTS = {  # The column that names a row, then each fact's column.
    "vgs": (
        "vg_name",
        {"size_g": "vg_size", "free_g": "vg_free", "num_lvs": "lv_count", "num_pvs": "pv_count"},
    ),
    "lvs": ("lv_name", {"size_g": "lv_size", "vg": "vg_name"}),
    "pvs": ("pv_name", {"size_g": "pv_size", "free_g": "pv_free", "vg": "vg_name"}),
}


def _lvm(gathering: Gathering) -> Facts | str:
    if os.getuid() or not which("vgs"):
        return "N/A"
    reports = within(gathering.timeout, [partial(_lvm_report, program) for program in _LVM_REPORTS])
    return {program: report or {} for program, report in zip(_LVM_REPORTS, reports, strict=True)}


def _lvm_report(program: str) -> Facts:
    key, columns = _LVM_REPORTS[program]
    options = [
        "--noheadings",
        "--nosuffix",
        "--units=g",
        "--separator=,",
        "-o",
        ",".join([key, *columns.values()]),
    ]
    rows = (
        line.split(",")
        for line in run([which(program) or program, *options], env=UNTRANSLATED).stdout.split()
    )
    return {name: dict(zip(columns, values, strict=True)) for name, *values in rows}
