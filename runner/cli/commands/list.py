from collections.abc import Iterator, Mapping
from typing import Any

import click

from runner.cli.options import complete_playbook

_WIDTH = 100


@click.command("list")
@click.argument("name", required=False, metavar="[PLAYBOOK]", shell_complete=complete_playbook)
def command(name: str | None) -> None:
    """Name the shipped playbooks, with their variables."""
    from runner.model.errors import KplayError, near_miss
    from runner.playbook.search import shipped_playbooks

    shipped = shipped_playbooks()
    if name is not None and name not in shipped:
        remedy = f"These are shipped: {', '.join(shipped)}."
        raise KplayError(f"no shipped playbook `{name}`{near_miss(name, shipped)}", remedy)
    for each in [name] if name else shipped:
        click.echo("\n".join(_describe(each, str(shipped[each]))) + "\n")
    click.echo(f"Try one with: kplay run {name or 'PLAYBOOK'} -l LIMIT -e NAME=VALUE --check --diff")


def _describe(name: str, path: str) -> Iterator[str]:
    from runner.cli.terminal import SECRETS
    from runner.playbook.roles import argument_specs
    from runner.playbook.search import SHIPPED
    from runner.project.options import ProjectOptions
    from runner.project.project import load_project

    project = load_project(ProjectOptions((path,), (SHIPPED / "inventory",)), SECRETS)
    roles = dict.fromkeys(run.role.path for play in project.plays for run in play.roles)
    specs = [argument_specs(role, project.loader.files).get("main", {}) for role in roles]
    summary = "; ".join(filter(None, (spec.get("short_description") for spec in specs)))
    yield f"{click.style(name, bold=True)}: {summary or project.plays[0].name}"
    for spec in specs:
        yield from _variables(spec, "  ")


def _variables(spec: Mapping[str, Any], indent: str) -> Iterator[str]:
    import json
    from textwrap import wrap

    for name, option in (spec.get("options") or {}).items():
        notes = [" | ".join(map(str, option.get("choices", ()))) or option.get("type", "str")]
        notes += ["required"] * bool(option.get("required"))
        notes += [f"default: {json.dumps(option['default'])}"] if "default" in option else []
        description = option.get("description", "")
        text = " ".join(description) if isinstance(description, list) else description
        beneath = indent + "    "
        yield from wrap(
            f"{name} ({', '.join(notes)})", _WIDTH, initial_indent=indent, subsequent_indent=beneath
        )
        yield from wrap(text, _WIDTH, initial_indent=beneath, subsequent_indent=beneath)
        yield from _variables(option, beneath)
