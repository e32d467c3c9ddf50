from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from runner.cli.durations import duration_with_unit
from runner.cli.fleet_options import ControllerOptions, controller_options, watch_options
from runner.cli.options import job_options, namespace_option, project_options, run_options
from runner.kube import rbac

if TYPE_CHECKING:
    from runner.fleet.watch_options import WatchOptions

_CRON_CHECK_SECONDS = 10  # Kubernetes may never start a CronJob whose starting deadline is shorter.

_no_namespace_option = click.option(
    "--no-namespace", is_flag=True, help="Leave out the Namespace, which another manifest has."
)


@click.group("manifest")
def command() -> None:
    """Print YAML for `kubectl apply -f -`."""


@command.command("rbac")
@namespace_option
@_no_namespace_option
@click.option("--user", "users", multiple=True, metavar="NAME", help="Grant the roles to this user.")
@click.option("--group", "groups", multiple=True, metavar="NAME", help="Grant them to this group.")
@click.option(
    "--service-account",
    "accounts",
    multiple=True,
    metavar="[NAMESPACE:]NAME",
    help="Grant them to this service account.",
)
@click.option(
    "--feature",
    "features",
    multiple=True,
    type=click.Choice(list(rbac.FEATURES)),
    default=rbac.DEFAULT_FEATURES,
    show_default=True,
    help="What to allow. `run` is always included.",
)
def rbac_command(
    namespace: str,
    no_namespace: bool,
    users: tuple[str, ...],
    groups: tuple[str, ...],
    accounts: tuple[str, ...],
    features: tuple[str, ...],
) -> None:
    """The namespace, and the least roles that kplay needs.

    With no --user, --group or --service-account, they go to a new service account `kplay`. Whoever holds
    them is root on every node.
    """
    subjects = [rbac.subject("User", name) for name in users]
    subjects += [rbac.subject("Group", name) for name in groups]
    for account in accounts:
        home, _, name = account.removeprefix("system:serviceaccount:").rpartition(":")
        subjects.append(rbac.subject("ServiceAccount", name, home or namespace))
    _print(rbac.rbac_objects(namespace, subjects, {"run", *features}), no_namespace)


@command.command("watch")
@project_options
@controller_options
@watch_options
@click.option(
    "--replicas",
    type=click.IntRange(min=1),
    default=1,
    show_default=True,
    help="More than one elect a leader.",
)
@run_options
@job_options
@_no_namespace_option
def watch_command(
    controller: ControllerOptions,
    watch_options: "WatchOptions",
    replicas: int,
    no_namespace: bool,
    **run: Any,
) -> None:
    """A Deployment that runs `kplay watch`, with its roles and content."""
    from runner.cli.in_cluster import describe_controller
    from runner.kube.admin.manifests import deployment_objects

    watch_options.check(run["run_options"])
    if watch_options.leader_elect or replicas > 1:
        controller = replace(controller, features=(*controller.features, "leader"))
    described = describe_controller("watch", controller, watch_options.flags(), **run)
    if replicas > 1 and not watch_options.leader_elect:
        described = replace(described, arguments=[*described.arguments, f"--leader-elect={described.name}"])
    objects = deployment_objects(described, watch_options.startup_taint, watch_options.metrics_port, replicas)
    _print(objects, no_namespace)


def _check_schedule(_context: click.Context, _parameter: click.Parameter, schedule: str) -> str:
    from runner.kube.admin.manifests import is_schedule

    if not is_schedule(schedule):
        raise click.BadParameter("give five cron fields in quotes, as in '17 3 * * *', or one like @daily")
    return schedule.strip()


def _starting_deadline(written: str) -> float:
    if (seconds := duration_with_unit(written)) < _CRON_CHECK_SECONDS:
        raise click.BadParameter(f"give {_CRON_CHECK_SECONDS}s or more, or Kubernetes may never start a run")
    return seconds


@command.command("cronjob")
@project_options
@click.option("--schedule", required=True, metavar="CRON", callback=_check_schedule, help="When to run.")
@click.option("--time-zone", metavar="ZONE", help="The schedule's zone.  [default: the control plane's]")
@click.option(
    "--deadline",
    type=duration_with_unit,
    default="24h",
    show_default=True,
    metavar="TIME",
    help="Interrupt a run that takes longer.",
)
@click.option(
    "--starting-deadline",
    type=_starting_deadline,
    default="1h",
    show_default=True,
    metavar="TIME",
    help="Skip a run that could not start within this time of its schedule.",
)
@controller_options
@run_options
@job_options
@_no_namespace_option
def cronjob_command(
    controller: ControllerOptions,
    no_namespace: bool,
    schedule: str,
    time_zone: str | None,
    deadline: float,
    starting_deadline: float,
    **run: Any,
) -> None:
    """A CronJob that runs `kplay run`, with its roles and content."""
    from runner.cli.in_cluster import describe_controller
    from runner.kube.admin.manifests import Schedule, cronjob_objects

    when = Schedule(schedule, time_zone, round(deadline), round(starting_deadline))
    _print(cronjob_objects(describe_controller("run", controller, [], **run), when), no_namespace)


def _print(objects: Iterable[Mapping[str, Any]], no_namespace: bool) -> None:
    from runner.cli.manifest_yaml import as_yaml

    click.echo(
        as_yaml(each for each in objects if not (no_namespace and each["kind"] == "Namespace")), nl=False
    )
