"""`steady.yml` on 100 and on 1,000 hollow nodes. One run each: the larger takes minutes."""

import json
import sys
from pathlib import Path

from bench import hollow
from bench.cases.steady import TASKS
from bench.commands import say, summary
from bench.rig import NAMESPACE, unchanged
from bench.targets import Row, at_most, growth

FULL_SIZE = 1000
FLAT = 1.1  # How much the requests for each node may grow with ten times the nodes.


def measure(rig):
    sizes = rig.hollow_nodes // 10, rig.hollow_nodes
    return {f"{count} hollow nodes": _run_on(rig, count) for count in sizes}


def rows(figures):
    small, large = figures.values()
    case = f"{large['nodes']:,} nodes, 50 tasks"
    cpu = at_most(f"{case}: the controller's CPU", large["cpu"], 90, " s")
    memory = at_most(f"{case}: its peak memory", large["megabytes"], 1000, " MB", 0)
    few, many = (sum(run["requests"].values()) / run["nodes"] for run in (small, large))
    measured = f"{few:.1f} with {small['nodes']:,}, {many:.1f} with {large['nodes']:,}"
    return [
        *(row._replace(met=row.met and large["nodes"] >= FULL_SIZE) for row in (cpu, memory)),
        Row("API requests for each node", "flat", measured, many <= few * FLAT),
        *growth("nodes", small, large),
    ]


def _run_on(rig, count):
    record = rig.folder / "requests.json"
    counted = ["env", f"PYTHONPATH={Path.cwd()}", sys.executable, "-m", "bench.counted", record]
    say(f"  adding {count} hollow nodes")
    with hollow.nodes(rig.lab, count, NAMESPACE, rig.folder):
        sample = unchanged(rig.kplay(rig.steady, hollow.SELECTOR, command=counted), count, TASKS)
        say(f"  {count} hollow nodes: {sample.seconds:.1f} s, {sample.cpu:.1f} s of CPU")
    return summary([sample]) | {"nodes": count, "requests": json.loads(record.read_text())}
