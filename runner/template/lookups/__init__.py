"""kplay's own lookups, by name. One takes the scope, its terms and its options, and gives a list."""

from collections.abc import Callable
from typing import Any

from runner.template.lookups import (
    controller_files,
    csv_and_ini,
    external,
    k8s,
    passwords,
    reshaping,
    vars_and_config,
)

LOOKUPS: dict[str, Callable[..., list[Any]]] = {}
for module in (controller_files, reshaping, external, k8s, passwords, csv_and_ini, vars_and_config):
    LOOKUPS.update(module.LOOKUPS)
