"""Which lab this machine uses."""

import os

from tests.lab import prerequisites
from tests.lab.kind import KindLab
from tests.lab.native import NativeLab
from tests.lab.system import LabError, succeeds

LABS = {"native": NativeLab, "kind": KindLab}


def choose_lab():
    name = os.environ.get("LAB")
    if not name:
        name = "kind" if prerequisites.missing() and succeeds("docker", "info") else "native"
    if name not in LABS:
        raise LabError(f"LAB={name} is not known; use {' or '.join(LABS)}")
    return LABS[name]()
