from collections.abc import Iterable, Mapping
from typing import Any

import click

from runner.cli.options import namespace_option
from runner.kube import rbac


@click.group("manifest")
def command() -> None:
    """Print YAML for `kubectl apply -f -`."""


@command.command("rbac")
@namespace_option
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
    _print(rbac.rbac_objects(namespace, subjects, {"run", *features}))


def _print(objects: Iterable[Mapping[str, Any]]) -> None:
    import yaml

    click.echo(yaml.safe_dump_all(objects, sort_keys=False), nl=False)
