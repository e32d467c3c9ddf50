"""Time kplay and its peers on the lab, and hold the figures against the targets. See docs/performance.md."""

import argparse
import compileall
import json
import os
import platform
import re
import signal
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from bench import page
from bench.cases import (
    ansible_modules,
    growth,
    hardening,
    largest,
    latency,
    module_mix,
    roles,
    scale,
    startup,
    steady,
    tasks,
)
from bench.commands import BenchError, say
from bench.rig import Rig
from tests.lab.system import LabError

# Hardening changes the nodes for good. The hollow nodes are last,
# since the control plane is still busy with them for a while afterwards.
CASES = {
    case.__name__.rpartition(".")[2]: case
    for case in (
        startup,
        steady,
        roles,
        tasks,
        ansible_modules,
        module_mix,
        latency,
        growth,
        hardening,
        scale,
        largest,
    )
}
RESULTS = Path(__file__).with_name("results.json")


def parse_arguments():
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument(
        "cases", nargs="*", metavar="CASE", help=f"{', '.join(CASES)}; by default all but the last"
    )
    parser.add_argument("--runs", type=int, default=5, help="of each command (default: %(default)s)")
    parser.add_argument("--hollow-nodes", type=int, default=scale.FULL_SIZE, help="(default: %(default)s)")
    parser.add_argument("--clones", type=Path, help="for `hardening`: the folder with the role's repository")
    parser.add_argument("--trial", action="store_true", help="print the figures, and keep none")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.cases if name not in CASES]:
        parser.error(f"no case {unknown[0]}; choose from {', '.join(CASES)}")
    if arguments.runs < 1 or arguments.hollow_nodes < 10:
        parser.error("it takes at least one run and ten hollow nodes")
    if "hardening" in arguments.cases and not arguments.clones:
        parser.error("`hardening` needs --clones; see docs/performance.md")
    left_out = ("largest",) if arguments.clones else ("largest", "hardening")
    arguments.cases = arguments.cases or [name for name in CASES if name not in left_out]
    return arguments


def machine():
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[1]
    return f"{len(os.sched_getaffinity(0))} cores of an {processor}, with Python {platform.python_version()}"


def rows_of(results):
    return [row for name, result in results.items() for row in CASES[name].rows(result["figures"])]


def keep(fresh):
    """Merge with the figures of the cases that did not run."""
    merged = (json.loads(RESULTS.read_text()) if RESULTS.exists() else {}) | fresh
    results = {name: merged[name] for name in CASES if name in merged}
    RESULTS.write_text(json.dumps(results, indent=1) + "\n")
    page.write(results, rows_of(results))


def main(arguments):
    compileall.compile_dir("runner", quiet=1)  # As an install would, and as the peers are.
    results = {}
    with tempfile.TemporaryDirectory(prefix="kplay-bench-") as folder, ExitStack() as cleanup:
        rig = Rig(Path(folder), cleanup, arguments.runs, arguments.hollow_nodes, arguments.clones)
        for name in (name for name in CASES if name in arguments.cases):
            say(f"{name}: {CASES[name].__doc__}")
            results[name] = {"machine": machine(), "figures": CASES[name].measure(rig)}
            if not arguments.trial:
                keep(results)
    rows = rows_of(results)
    print(page.medians(results), page.targets(rows), sep="\n\n")
    return 0 if all(row.met for row in rows) else 1


if __name__ == "__main__":
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.default_int_handler)  # so that these clean up too
    try:
        sys.exit(main(parse_arguments()))
    except (BenchError, LabError) as error:
        sys.exit(f"bench: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
