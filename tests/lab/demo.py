"""`make demo`: the iscsi playbook on a real cluster. It stops all that it starts."""

import os
import secrets
import shlex
import signal
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

from tests.lab import kind
from tests.lab.choice import choose_lab
from tests.lab.lease import leased
from tests.lab.settings import FAMILIES, SOURCE
from tests.lab.system import LabError

KPLAY = Path(sys.executable).with_name("kplay")
CHECKOUT = SOURCE.parent.parent
RUNS = (
    ("Predict the changes; the nodes stay untouched", ("--check", "--diff")),
    ("Apply them, and verify that nothing is left to do", ("--verify",)),
    ("Apply again: changed=0", ()),
)


def announce(what, *command):
    print(f"\n# {what}", *([f"$ {shlex.join(command)}"] if command else []), sep="\n", flush=True)


def kplay(lab, what, *args):
    announce(what, "kplay", *args)
    if code := subprocess.run([KPLAY, *args], cwd=CHECKOUT, env=os.environ | lab.env).returncode:
        sys.exit(code)


def prepare_nodes(lab, prefix, cleanup):
    """The names of the nodes to work on: new ones, so that the lab's standing nodes stay clean."""
    if isinstance(lab, kind.KindLab):
        cleanup.callback(lab.kubectl, "label", "node", kind.NODE, "storage-")
        return [kind.NODE]
    names = [f"{prefix}-{family}" for family in FAMILIES]
    for family, name in zip(FAMILIES, names, strict=True):
        cleanup.callback(lab.remove_node, name)
        lab.add_node(family, name=name)
    return names


def main():
    lab = choose_lab()
    shared = lab.running
    announce("Add nodes to the running lab" if shared else "Boot a cluster; the first time takes minutes")
    with leased(lab), ExitStack() as cleanup:
        names = prepare_nodes(lab, f"demo-{secrets.token_hex(2)}" if shared else "demo", cleanup)
        label = ("label", "--overwrite", "node", *names, "storage=true")
        announce("Label the storage nodes", "kubectl", *label)
        print(lab.kubectl(*label), end="")

        # A lab that was running may hold someone else's storage nodes.
        limit = ",".join([*names, "&storage"]) if shared else "storage"
        kplay(lab, "See what the limit selects", "nodes", "-l", limit)
        for what, flags in RUNS:
            kplay(lab, what, "run", "playbooks/iscsi.yml", "-l", limit, *flags)
        announce("Remove the demo's nodes" if shared else "Stop the cluster")


if __name__ == "__main__":
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.default_int_handler)  # so that these clean up too
    try:
        main()
    except LabError as error:
        sys.exit(f"lab: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
