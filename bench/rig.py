"""What the cases share: the lab, three nodes of their own, a folder, and a way to run kplay."""

import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path

import yaml

from bench.commands import BenchError, program, say, timed
from tests.lab.choice import choose_lab
from tests.lab.lease import leased

WORKLOADS = Path(__file__).with_name("workloads")
NODE_NAMES = ("bench-1", "bench-2", "bench-3")
NAMESPACE = "kplay-bench"
# All but jq is for the peers.
PREPARE = """
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -qq jq openssh-server python3 python3-apt
"""


class Rig:
    def __init__(self, folder, cleanup, runs, hollow_nodes):
        self.folder = folder
        self.cleanup = cleanup
        self.runs = runs
        self.hollow_nodes = hollow_nodes
        self.steady = folder / "steady.yml"
        shutil.copytree(WORKLOADS, folder, dirs_exist_ok=True)

    @cached_property
    def lab(self):
        lab = self.cleanup.enter_context(leased(choose_lab()))
        self.cleanup.callback(lab.kubectl, "delete", "namespace", NAMESPACE, "--ignore-not-found")
        return lab

    @cached_property
    def nodes(self):
        say("  adding three nodes")
        for name in NODE_NAMES:
            self.cleanup.callback(self.lab.remove_node, name)
        with ThreadPoolExecutor() as pool:
            return list(pool.map(self._add_node, NODE_NAMES))

    def _add_node(self, name):
        node = self.lab.add_node("debian", name=name)
        node.sh(f"set -e{PREPARE}")
        return node

    def playbook(self, name, tasks, **keywords):
        path = self.folder / f"{name}.yml"
        play = {"hosts": "all", "gather_facts": False, **keywords, "tasks": tasks}
        path.write_text(yaml.safe_dump([play], sort_keys=False))
        return path

    def kplay(self, playbook, limit, *flags, command=None):
        argv = [*(command or [program("kplay")]), "run", playbook, "-l", limit, "-n", NAMESPACE, *flags]
        return timed(argv, self.lab.env, self.folder)

    def converged(self, playbook, nodes, tasks, *flags):
        """Apply a playbook, and return a function that times it again."""
        limit = ",".join(node.name for node in nodes)
        self.kplay(playbook, limit)
        return lambda: unchanged(self.kplay(playbook, limit, *flags), len(nodes), tasks)


def unchanged(sample, hosts, tasks):
    """The sample, if its recap shows that every host ran every task and changed nothing."""
    clean = re.findall(rf" ok={tasks} +changed=0 +unreachable=0 +failed=0 +skipped=0 ", sample.output)
    if len(clean) != hosts:
        raise BenchError(f"{len(clean)} of {hosts} hosts had {tasks} tasks ok:\n{sample.output[-3000:]}")
    return sample


def file_tasks(count):
    """Independent tasks, each with a path of its own and a template to render."""
    path = "/etc/bench/{{ inventory_hostname }}/"
    return [{"file": {"path": f"{path}{n}", "state": "directory", "mode": "0750"}} for n in range(count)]
