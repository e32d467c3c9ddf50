import click


def _complete_module(_context: click.Context, _parameter: click.Parameter, typed: str) -> list[str]:
    from runner.project.registry import Catalog

    return sorted(name for name in Catalog().names() if name.startswith(typed))


@click.command("doc")
@click.argument("module", required=False, shell_complete=_complete_module)
@click.option("--markdown", is_flag=True, help="Print the reference as a Markdown page.")
def command(module: str | None, markdown: bool) -> None:
    """List the modules, or describe one."""
    from runner.playbook.invocation import no_module
    from runner.project.registry import ALIASES, Catalog
    from runner.report import reference

    catalog = Catalog()
    name = module and catalog.resolve(module)
    if module and not name:
        raise no_module(module, catalog)
    entries = [
        reference.Entry(each, catalog.load(each), [alias for alias in ALIASES if ALIASES[alias] == each])
        for each in ([name] if name else sorted(catalog.names()))
    ]
    show = reference.markdown if markdown else reference.manual if name else reference.index
    click.echo("\n".join(show(entries)))
