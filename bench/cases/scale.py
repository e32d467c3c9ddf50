"""The ten roles on 100 and on 1,000 hollow nodes. One run each: the larger takes minutes."""

import json
import re
import sys
from collections import Counter
from pathlib import Path

from bench import hollow
from bench.cases.steady import TASKS
from bench.commands import say, summary
from bench.rig import NAMESPACE, unchanged
from bench.targets import Row, at_most, growth

FULL_SIZE = 1000
JOB_CONTROLLERS_REQUESTS = (("pods", "", "POST"), ("pods", "", "PATCH"), ("jobs", "status", "PUT"))
FLAT = 1.1  # How much the requests for each node may grow with ten times the nodes.


def measure(rig):
    sizes = rig.hollow_nodes // 10, rig.hollow_nodes
    return {f"{count} hollow nodes": run_on(rig, count) for count in sizes}


def rows(figures):
    small, large = figures.values()
    case = f"{large['nodes']:,} nodes, ten roles"
    seconds = at_most(f"{case}: time", large["seconds"], 120, " s")
    cpu = at_most(f"{case}: the controller's CPU", large["cpu"], 25, " s")
    memory = at_most(f"{case}: its peak memory", large["megabytes"], 1000, " MB", 0)
    few, many = (sum(run["requests"].values()) / run["nodes"] for run in (small, large))
    measured = f"{few:.1f} with {small['nodes']:,}, {many:.1f} with {large['nodes']:,}"
    return [
        *(row._replace(met=row.met and large["nodes"] >= FULL_SIZE) for row in (seconds, cpu, memory)),
        Row("API requests for each node", "flat", measured, many <= few * FLAT),
        *growth("nodes", small, large),
    ]


def run_on(rig, count):
    record = rig.folder / "requests.json"
    counted = ["env", f"PYTHONPATH={Path.cwd()}", sys.executable, "-m", "bench.counted", record]
    say(f"  adding {count} hollow nodes")
    with hollow.nodes(rig.lab, count, NAMESPACE, rig.folder):
        before = _served(rig.lab)
        sample = unchanged(rig.kplay(rig.ten_roles, hollow.SELECTOR, command=counted), count, TASKS)
        caused = _served(rig.lab) - before
        say(f"  {count} hollow nodes: {sample.seconds:.1f} s, {sample.cpu:.1f} s of CPU")
    return summary([sample]) | {"nodes": count, "requests": json.loads(record.read_text()), "caused": caused}


def _served(lab):
    """The API server's own count of the requests that, among hollow nodes, only the Job controller makes."""
    served = Counter()
    metrics = lab.kubectl("get", "--raw", "/metrics")
    for labels, count in re.findall(r"^apiserver_request_total\{(.*)\} (\d+)", metrics, re.MULTILINE):
        label = dict(re.findall(r'(\w+)="(.*?)"', labels))
        if (label["resource"], label["subresource"], label["verb"]) in JOB_CONTROLLERS_REQUESTS:
            served[f"{label['verb']} {label['resource']}/{label['subresource']}".rstrip("/")] += int(count)
    return served
