import click


@click.command("completion")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def command(context: click.Context, shell: str) -> None:
    """Print the script that completes kplay's commands in a shell.

    \b
      bash:  eval "$(kplay completion bash)"    in ~/.bashrc
      zsh:   eval "$(kplay completion zsh)"     in ~/.zshrc, after compinit
      fish:  kplay completion fish | source     in ~/.config/fish/config.fish
    """
    from click.shell_completion import shell_complete

    shell_complete(context.find_root().command, {}, "kplay", "_KPLAY_COMPLETE", f"{shell}_source")
