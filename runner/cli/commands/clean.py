from typing import TYPE_CHECKING

import click

from runner.cli.options import cluster_options, namespace_option
from runner.kube.settings import ClusterSettings

if TYPE_CHECKING:
    from runner.kube.admin.cleanup import RunResources


@click.command("clean")
@click.option("--run", metavar="ID", help="Only this run.")
@click.option("--force", is_flag=True, help="End live runs too. Their running tasks become unknown.")
@click.option("--dry-run", is_flag=True, help="Only say what would be removed.")
@namespace_option
@cluster_options
def command(
    run: str | None, force: bool, dry_run: bool, namespace: str, cluster_settings: ClusterSettings
) -> None:
    """Remove the Jobs, pods and node marks that dead runs left."""
    import asyncio

    asyncio.run(_clean(cluster_settings, namespace, run, force, dry_run))


async def _clean(
    settings: ClusterSettings, namespace: str, run: str | None, force: bool, dry_run: bool
) -> None:
    from runner.kube.admin.cleanup import find_resources, remove_resources
    from runner.kube.client.cluster import Cluster
    from runner.model.errors import KplayError, near_miss
    from runner.report.escape import one_line

    cluster = await Cluster.connect(settings)
    try:
        found = {resources.run: resources for resources in await find_resources(cluster, namespace)}
        place = f"the namespace `{namespace}` of context `{cluster.context}`"
        if run is not None and run not in found:
            remedy = "`kplay clean --dry-run` lists the runs."
            raise KplayError(f"no run `{run}` has anything in {place}{near_miss(run, found)}", remedy)
        if not found:
            click.echo(one_line(f"Nothing is left in {place}."))
        for resources in found.values() if run is None else [found[run]]:
            if resources.sign_of_life and not force:
                outcome = (
                    f"left alone, since {resources.sign_of_life}. If it is dead, wait two minutes or --force"
                )
            elif dry_run:
                outcome = f"would remove {_counted(resources)}"
            else:
                await remove_resources(cluster, namespace, resources)
                outcome = f"removed {_counted(resources)}"
            click.echo(one_line(f"run {resources.run} by {resources.user}: {outcome}"))
    finally:
        await cluster.close()


def _counted(resources: "RunResources") -> str:
    counts = {
        "Job": len(resources.jobs),
        "pod": len(resources.pods),
        "node mark": len(resources.protected_nodes),
    }
    return ", ".join(f"{count} {noun}{'s' * (count > 1)}" for noun, count in counts.items() if count)
