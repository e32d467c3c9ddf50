import click


def _complete_module(_context: click.Context, _parameter: click.Parameter, typed: str) -> list[str]:
    from runner.project.registry import Registry

    return sorted(name for name in Registry().names() if name.startswith(typed))


@click.command("doc")
@click.argument("module", required=False, shell_complete=_complete_module)
@click.option("--markdown", is_flag=True, help="Print the reference as a Markdown page.")
def command(module: str | None, markdown: bool) -> None:
    """List the modules, or describe one."""
    from runner.playbook.missing_modules import no_module
    from runner.project.registry import Registry
    from runner.report import reference

    registry = Registry()
    name = module and registry.resolve(module)
    if module and not name:
        raise no_module(module, registry)
    entries = [
        reference.Entry(each, registry.load(each), registry.traits(each).aliases)
        for each in ([name] if name else sorted(registry.names()))
    ]
    show = reference.markdown if markdown else reference.manual if name else reference.index
    click.echo("\n".join(show(entries)))
