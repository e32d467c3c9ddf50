from typing import TYPE_CHECKING

import click

from runner.cli.options import project_options

if TYPE_CHECKING:
    from runner.project.options import ProjectOptions


@click.command("plan")
@project_options
@click.option(
    "--os-family", metavar="FAMILY", help="Follow the branches for Debian, RedHat, Suse or another."
)
@click.option(
    "--format", "style", type=click.Choice(["tree", "mermaid", "dot"]), default="tree", show_default=True
)
def command(project_options: "ProjectOptions", os_family: str | None, style: str) -> None:
    """Draw a playbook's graph and its Jobs. Needs no cluster."""
    from runner.cli.terminal import SECRETS, print_error
    from runner.project.project import load_project
    from runner.report import drawing

    project = load_project(project_options, SECRETS)
    for warning in project.warnings:
        print_error(warning, "warning")
    usual = {family.lower(): family for family in ("Debian", "RedHat", "Suse")}
    outlines = project.outlines(os_family and usual.get(os_family.lower(), os_family))
    click.echo("\n".join(getattr(drawing, style)(SECRETS.mask(outlines))))
