"""The flags that take a project from a Git repository."""

import os
import signal
from collections.abc import Callable
from contextlib import chdir
from functools import wraps
from pathlib import Path, PurePosixPath
from typing import Any

import click

from runner.cli.ansible_options import is_prompt, label_and_source
from runner.cli.durations import duration
from runner.cli.options import Decorator

_FLAGS = (
    click.option("--git", "git_url", metavar="URL", help="Take the playbooks from this Git repository."),
    click.option("--git-ref", metavar="REF", help="A branch, tag or commit.  [default: the default branch]"),
    click.option("--git-path", metavar="FOLDER", type=PurePosixPath, help="Work in this folder of it."),
    click.option(
        "--git-credentials",
        type=click.Path(exists=True, file_okay=False, path_type=Path),
        help="A mounted Secret, with a password or an SSH key for it.",
    ),
    click.option("--git-status", metavar="NAME", help="Keep the last commit that loaded in this ConfigMap."),
)
_INTERVAL = click.option(
    "--git-interval", type=duration, help="How often to look for a commit.  [default: 1m]"
)


def git_options(*, polls: bool) -> Decorator:
    """The command gets `git`, a GitProject or None. Put this above the other flags, whose paths it fixes."""

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(command)
        def with_git(**values: Any) -> Any:
            own = {name: values.pop(name) for name in list(values) if name.startswith("git_")}
            given = {name.removeprefix("git_"): value for name, value in own.items() if value is not None}
            if not given:
                return command(**values, git=None)
            if not given.get("url"):
                raise click.UsageError("--git needs a repository's URL, and the other --git flags need --git")
            return _in_a_checkout(command, given, values)

        decorated: Callable[..., Any] = with_git
        for option in reversed((*_FLAGS, _INTERVAL) if polls else _FLAGS):
            decorated = option(decorated)
        return decorated

    return decorate


def _in_a_checkout(command: Callable[..., Any], given: dict[str, Any], values: dict[str, Any]) -> Any:
    from tempfile import TemporaryDirectory

    from runner.cli.git_project import GitProject
    from runner.fleet.git.options import GitOptions

    if values["ask_vault_pass"] or any(map(is_prompt, values["vault_id"])):
        raise click.UsageError("--git cannot ask for a password at each commit: use --vault-password-file")
    if os.path.exists(given["url"]):
        given["url"] = os.path.abspath(given["url"])
    if "credentials" in given:
        given["credentials"] = given["credentials"].absolute()
    options = GitOptions(**given)
    values = {name: value if name == "inventory" else _absolute(value) for name, value in values.items()}
    values["vault_id"] = tuple(map(_absolute_vault_id, values["vault_id"]))
    if kubeconfigs := os.environ.get("KUBECONFIG"):
        paths = filter(None, kubeconfigs.split(os.pathsep))
        os.environ["KUBECONFIG"] = os.pathsep.join(str(_absolute(Path(path))) for path in paths)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # A fetch may take long, and leaves files.
    with TemporaryDirectory(prefix="kplay-git-") as folder, chdir(folder):
        return command(**values, git=GitProject(options, Path.cwd(), values))


def _absolute(value: Any) -> Any:
    """A flag's file is on this machine, and must be found from inside the checkout too."""
    if isinstance(value, tuple):
        return tuple(map(_absolute, value))
    return (
        Path(os.path.expanduser(os.path.expandvars(value))).absolute() if isinstance(value, Path) else value
    )


def _absolute_vault_id(identity: str) -> str:
    label, source = label_and_source(identity)
    return f"{label}@{_absolute(Path(source))}"
