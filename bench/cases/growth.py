"""Ten times the tasks, the loop items and the file size, on one node."""

import os

from bench.commands import BenchError, in_turns
from bench.rig import file_tasks
from bench.targets import growth

# Large enough that the work shows beside the start of a Job.
SIZES = {"tasks": (500, 5000), "loop items": (500, 5000), "MB": (20, 200)}
RUNS = 3


def measure(rig):
    makers = {"tasks": _tasks, "loop items": _loop, "MB": _file}
    commands = {f"{size} {unit}": makers[unit](rig, size) for unit, sizes in SIZES.items() for size in sizes}
    return in_turns(commands, min(rig.runs, RUNS))


def rows(figures):
    return [
        row
        for unit, sizes in SIZES.items()
        for row in growth("file size" if unit == "MB" else unit, *(figures[f"{n} {unit}"] for n in sizes))
    ]


def _tasks(rig, count):
    return rig.converged(rig.playbook(f"tasks-{count}", file_tasks(count)), rig.nodes[:1], count)


def _loop(rig, count):
    path = "/etc/bench/{{ inventory_hostname }}/{{ item }}"
    task = {"file": {"path": path, "state": "directory", "mode": "0750"}, "loop": list(range(count))}
    return rig.converged(rig.playbook(f"loop-{count}", [task]), rig.nodes[:1], 1)


def _file(rig, megabytes):
    """The file really travels each time."""
    node, source, dest = rig.nodes[0], rig.folder / f"{megabytes}.bin", "/var/tmp/bench.bin"
    with source.open("wb") as file:
        file.writelines(os.urandom(1_000_000) for _ in range(megabytes))
    playbook = rig.playbook(f"file-{megabytes}", [{"copy": {"src": source.name, "dest": dest}}])

    def send():
        sample = rig.kplay(playbook, node.name)
        if int(node.sh(f"stat -c %s {dest} && rm {dest}")) != source.stat().st_size:
            raise BenchError(f"{source.name} did not arrive whole")
        return sample

    return send
