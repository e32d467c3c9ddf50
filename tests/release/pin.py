"""Pins a release: `python -m tests.release.pin COMMIT`, with the lab up.

It runs that commit's code, and keeps in `pinned/COMMIT` its surface and a sample of all that it stores.
"""

import json
import shutil
import sys
import tempfile
from pathlib import Path

from tests.lab.choice import choose_lab
from tests.lab.system import wait_for
from tests.release.checkout import HERE, Checkout, output

PINNED = HERE / "pinned"
REPORT = ("run", "report.yml", "--diff", "--fail-on-change", "--skip-tags", "never", "-o", "json")
EXEC = ("exec", "-o", "json", "--", "uname")
# The files that play.yml changes.
TREE = "/srv/sample"
MAKE_TREE = (
    f"mkdir -p {TREE}/folder; cd {TREE}; echo old >edited; echo gone >removed; chmod 640 edited; "
    "chmod 750 folder; ln -s edited link"
)


def pin_offline(release, folder):
    (folder / "surface.json").write_text(output(release.python(HERE / "surface.py")))
    report = output(release.kplay(*REPORT), code=2)
    (folder / "report.json").write_text(report.replace(str(HERE), ""))
    for leaving, lease in (("NEXT_JOB", "run/lease.json"), ("REBOOT", "lease.json")):
        with tempfile.TemporaryDirectory() as state:
            release.hold(state, "released").communicate(leaving, timeout=60)
            (folder / "state" / lease).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(Path(state, lease), folder / "state" / lease)


def pin_on_a_node(release, folder, lab, node):
    def kplay(command, *args):
        return release.kplay(command, "-l", node.name, *args, env=lab.env)

    node.sh(MAKE_TREE)
    running = kplay("run", "play.yml", "--skip-tags", "never")
    wait_for("the play's last task", lambda: node.sh("ls /run/waiting", check=False))
    for path in node.sh("find /var/lib/kplay /run/kplay/hold -type f").split():
        copy = folder / "state" / path.removeprefix("/var/lib/kplay/").replace("/run/kplay/", "run/")
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_text(node.sh(f"cat {path}"))
    during = lab.get("node", node.name, "--show-managed-fields")
    del during["status"]
    node.sh("rm /run/waiting")
    output(running)
    # The marks go when the record comes, and the sample is to have both.
    during["metadata"]["annotations"] |= lab.get("node", node.name)["metadata"]["annotations"]
    (folder / "node.json").write_text(json.dumps(during, indent=1) + "\n")
    (folder / "status.json").write_text(output(kplay("status", "play.yml", "-o", "json")))
    (folder / "exec.json").write_text(json.dumps(json.loads(output(kplay(*EXEC)))[node.name]) + "\n")


def main(commit):
    folder, lab = PINNED / commit, choose_lab()
    folder.mkdir(parents=True)  # What is pinned is never taken again.
    with tempfile.TemporaryDirectory() as code, lab.temporary_nodes("debian") as (node,):
        release = Checkout.of(commit, code)
        pin_offline(release, folder)
        pin_on_a_node(release, folder, lab, node)


if __name__ == "__main__":
    main(*sys.argv[1:])
