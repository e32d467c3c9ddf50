"""The flags of `watch`, and of the controllers that `manifest` prints."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import click

from runner.cli.durations import duration
from runner.cli.options import bundle, output_option
from runner.kube.names import is_object_name
from runner.kube.rbac import FEATURES

if TYPE_CHECKING:
    from runner.fleet.watch_options import WatchOptions


def image_part(written: str) -> str:
    if not re.fullmatch(r"ansible-core|\w+\.\w+", written):
        raise click.BadParameter(f"`{written}` is not ansible-core, or a collection like ansible.posix")
    return written


def secret_name(written: str) -> str:
    if not is_object_name(written):
        raise click.BadParameter(f"`{written}` is not the name of a Secret in kplay's namespace")
    return written


@dataclass(frozen=True)
class ControllerOptions:
    controller_image: str
    name: str | None
    includes: tuple[Path, ...]
    image_has: tuple[str, ...]
    features: tuple[str, ...]
    secrets: tuple[str, ...]
    output: str


def _watch(
    interval: float | None,
    startup_taint: str | None,
    metrics_port: int | None,
    metrics_address: str | None,
    leader_elect: str | None,
) -> "WatchOptions":
    from runner.fleet.watch_options import WatchOptions

    return WatchOptions(interval, startup_taint, metrics_port, metrics_address, leader_elect)


watch_options = bundle(
    "watch_options",
    _watch,
    click.option("--interval", type=duration, help="Also converge every node this often, as in 30m or 6h."),
    click.option(
        "--startup-taint",
        metavar="KEY",
        help="Remove this taint where the play has succeeded. It protects a node's first boot only.",
    ),
    click.option(
        "--metrics-port",
        type=click.IntRange(1, 65535),
        metavar="PORT",
        help="Serve /metrics, /healthz and /readyz here.",
    ),
    click.option("--metrics-address", metavar="ADDRESS", help="Serve them on this address.  [default: all]"),
    click.option(
        "--leader-elect", metavar="LEASE", help="Run only while holding this Lease, in the Jobs' namespace."
    ),
)

controller_options = bundle(
    "controller",
    ControllerOptions,
    click.option("--controller-image", required=True, metavar="REF", help="Built from kplay's Dockerfile."),
    click.option("--name", help="The name of the objects.  [default: from the playbook]"),
    click.option(
        "--include",
        "includes",
        multiple=True,
        type=click.Path(exists=True, path_type=Path),
        help="Also ship this file or folder.",
    ),
    click.option(
        "--image-has",
        multiple=True,
        type=image_part,
        metavar="NAME",
        help="The controller's image has ansible-core, or this collection too.",
    ),
    click.option(
        "--feature",
        "features",
        multiple=True,
        type=click.Choice(list(FEATURES)),
        help="Also grant this, where the playbook does not show the need.",
    ),
    click.option(
        "--secret",
        "secrets",
        multiple=True,
        type=secret_name,
        callback=lambda _context, _parameter, names: tuple(dict.fromkeys(names)),
        metavar="NAME",
        help="Take variables and vault passwords from this existing Secret, and print none.",
    ),
    output_option,
    click.option("-y", "--yes", is_flag=True, expose_value=False, help="A controller never asks."),
)
