"""Runs a project with its hosts as nodes, served by local agents: a local host is never pipelined."""

import argparse
import asyncio
import contextlib
import tempfile
from pathlib import Path

from runner.inventory import Inventory
from runner.model.hosts import LOCALHOST, Node
from runner.model.secrets import Secrets
from runner.plan.selection import TagSelection
from runner.project.options import ProjectOptions
from runner.project.project import load_project
from tests.support.rig import Rig


def run_on_nodes(folder, args, pipelining):
    """`args` are those of ansible-playbook. Returns the rig's outcome."""
    flags = _parse(args)
    for path in flags.inventories:
        (folder / path).write_text((folder / path).read_text().replace("ansible_connection=local", ""))
    with contextlib.chdir(folder), tempfile.TemporaryDirectory() as state:
        options = ProjectOptions((flags.playbook,), tuple(flags.inventories), tuple(flags.extra_vars))
        project = load_project(options, Secrets())
        nodes = [Node(name, f"uid-{name}") for name in project.sources.hosts or [LOCALHOST]]
        inventory = Inventory(project.sources, nodes)
        running = Rig(Path(state), pipelining).execute(
            project,
            inventory,
            inventory.match(flags.limit),
            check=flags.check,
            diff=flags.diff,
            start_at=flags.start_at_task,
            tags=TagSelection(frozenset(flags.tags), frozenset(flags.skip_tags)),
        )
        return asyncio.run(running)


def _parse(args):
    parser = argparse.ArgumentParser()
    parser.add_argument("playbook")
    parser.add_argument("-e", dest="extra_vars", action="append", default=[])
    parser.add_argument("-i", dest="inventories", action="append", type=Path, default=[])
    parser.add_argument("-l", dest="limit", default="all")
    parser.add_argument("-t", dest="tags", type=lambda text: text.split(","), default=[])
    parser.add_argument("--skip-tags", type=lambda text: text.split(","), default=[])
    parser.add_argument("--start-at-task")
    parser.add_argument("--check", action="store_true")
    parser.add_argument("--diff", action="store_true")
    return parser.parse_args(args)
