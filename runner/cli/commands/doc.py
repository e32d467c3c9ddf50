import click


def _complete_module(_context: click.Context, _parameter: click.Parameter, typed: str) -> list[str]:
    from runner.project.registry import Registry

    return sorted(name for name in Registry().names() if name.startswith(typed))


@click.command("doc")
@click.argument("module", required=False, shell_complete=_complete_module)
@click.option("--markdown", is_flag=True, help="Print the reference as a Markdown page.")
def command(module: str | None, markdown: bool) -> None:
    """List kplay's own modules, or describe any module."""
    from runner.cli.module_docs import entry_for, own_entries
    from runner.report import reference
    from runner.report.escape import printable

    entries = [entry_for(module)] if module else own_entries()
    show = reference.markdown if markdown else reference.manual if module else reference.index
    click.echo(printable("\n".join(show(entries))))
    if show is reference.index:
        others = "Those are kplay's own. `ansible-doc -l` lists Ansible's; `kplay doc NAME` describes any."
        click.echo(f"\n{others}", err=True)
