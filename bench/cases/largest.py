"""The ten roles on 1,000 and on 5,000 hollow nodes. It takes 25 minutes, and runs only when it is named."""

from bench.cases.scale import FULL_SIZE, run_on
from bench.targets import at_most

TIMES = 5


def measure(rig):
    sizes = rig.hollow_nodes, rig.hollow_nodes * TIMES
    return {f"{count} hollow nodes": run_on(rig, count) for count in sizes}


def rows(figures):
    small, large = figures.values()
    case, slowdown = f"{large['nodes']:,} nodes, ten roles", large["seconds"] / small["seconds"]
    seconds = at_most(f"{case}: time against {small['nodes']:,}", slowdown, 6, "x")
    memory = at_most(f"{case}: the controller's peak memory", large["megabytes"], 1500, " MB", 0)
    return [row._replace(met=row.met and small["nodes"] >= FULL_SIZE) for row in (seconds, memory)]
