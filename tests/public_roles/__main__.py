"""Runs public roles under Ansible and under kplay, and compares recaps, packages, units and files.

The roles run as root on lab nodes: read them first. docs/public-roles.md has the commits that were read.
"""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

import yaml

from tests.lab import build
from tests.lab.choice import choose_lab
from tests.lab.lease import leased
from tests.lab.settings import CONTROL
from tests.public_roles.comparison import Case, compare

HERE = Path(__file__).parent
CASES = {name: Case(name, **case) for name, case in yaml.safe_load((HERE / "cases.yml").read_text()).items()}
REPOSITORY = build.Step(
    "public-roles", (build.BASE, build.PACKAGES), ("../public_roles/packages.txt",), "debian-repository"
)


def offer_packages(lab):
    """Returns the line for a node's sources.list."""
    build.build([REPOSITORY], build.HOST_PACKAGES)
    served = CONTROL / "www" / REPOSITORY.output.name
    if not served.exists():
        served.symlink_to(REPOSITORY.output)
    return f"deb [trusted=yes] {lab.repository_url}/{served.name} ./\n"


def is_alike(lab, case, clones, apt_source):
    """Keeps the logs of a role that is not."""
    project = Path(tempfile.mkdtemp(prefix=f"kplay-{case.name}-"))
    recaps, differences = compare(lab, case, clones, project, apt_source)
    print(f"{case.name}: {'differs' if differences else 'alike'}")
    for recap in filter(None, recaps):
        print(" ", *(f"{status}={count}" for status, count in recap.items()))
    if differences:
        print(*(f"  {line}" for line in differences), f"  The logs are in {project}", sep="\n")
    else:
        shutil.rmtree(project)
    sys.stdout.flush()
    return not differences


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.public_roles", description=__doc__)
    parser.add_argument("folder", type=Path, help="holds a clone of each repository, under its own name")
    parser.add_argument("roles", nargs="*", metavar="role", help=f"any of {', '.join(CASES)}; by default all")
    options = parser.parse_args()
    if unknown := set(options.roles) - CASES.keys():
        parser.error(f"no role {', '.join(sorted(unknown))}; there are {', '.join(CASES)}")
    cases = [CASES[name] for name in options.roles or CASES]
    if absent := sorted({case.repository for case in cases if not case.clone_in(options.folder).is_dir()}):
        parser.error(f"{options.folder} has no clone of {', '.join(absent)}; clone them, or name other roles")
    with leased(choose_lab()) as lab:
        apt_source = offer_packages(lab)
        alike = [is_alike(lab, case, options.folder, apt_source) for case in cases]
    print(f"{sum(alike)} of {len(alike)} roles are alike")
    return not all(alike)


if __name__ == "__main__":
    sys.exit(main())
