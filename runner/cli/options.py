"""The flags that several commands share. Each group reaches its command as one typed argument."""

import os
from collections.abc import Callable
from functools import partial, wraps
from inspect import signature
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from runner.cli.ansible_options import PLAYBOOK_FLAGS, ansible_config, expand_limit_files, vault_passwords
from runner.cli.rollout_options import ROLLOUT_FLAGS, rollout
from runner.kube.settings import (
    DEFAULT_IMAGE,
    DEFAULT_NAMESPACE,
    DEFAULT_START_TIMEOUT,
    ClusterSettings,
    JobSettings,
)

if TYPE_CHECKING:
    from runner.model.rollout import Rollout
    from runner.project.options import ProjectOptions, RunOptions

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

FILE = click.Path(dir_okay=False, path_type=Path)


def bundle(name: str, build: Callable[..., Any], *options: Decorator) -> Decorator:
    """Add `options` to a command, which gets what `build` makes of them as the argument `name`."""

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(command)
        def bundled(**values: Any) -> Any:
            own = {key: values.pop(key) for key in signature(build).parameters if key in values}
            return command(**values, **{name: build(**own)})

        decorated: Callable[..., Any] = bundled
        for option in reversed(options):
            decorated = option(decorated)
        return decorated

    return decorate


def _cluster(
    kubeconfig: Path | None, context: str | None, as_user: str | None, as_groups: tuple[str, ...]
) -> ClusterSettings:
    from runner.cli.terminal import print_error
    from runner.kube.client.capacity import raise_open_file_limit, shrink_tls_buffers
    from runner.kube.client.quick_import import import_aiohttp

    # Every command that can reach a cluster starts here.
    raise_open_file_limit()
    shrink_tls_buffers()
    import_aiohttp()
    return ClusterSettings(kubeconfig, context, as_user, as_groups, partial(print_error, label="warning"))


def _jobs(
    namespace: str, image: str, pod_patch: Path | None, start_timeout: float, keep_jobs: bool = False
) -> JobSettings:
    patch = None
    if pod_patch:
        from runner.cli.terminal import SECRETS
        from runner.kube.jobs.job_spec import check_pod_patch
        from runner.model.source import as_data
        from runner.playbook.files import Files

        patch = as_data(Files(SECRETS).load_yaml(pod_patch))
        check_pod_patch(patch)
    return JobSettings(namespace, image, patch, keep_jobs, start_timeout)


def _project(
    inventory: tuple[Path, ...],
    extra_vars: tuple[str, ...],
    vault_password_file: tuple[Path, ...],
    vault_id: tuple[str, ...],
    ask_vault_pass: bool,
    secret_folders: tuple[Path, ...],
    playbooks: tuple[str, ...] = (),
    job_per: str = "run",
    force_handlers: bool = False,
) -> "ProjectOptions":
    from runner.plan.job_per import JobPer
    from runner.project.options import ProjectOptions

    passwords = vault_passwords(vault_password_file, vault_id, ask_vault_pass)
    inventories = tuple(Path(os.path.expanduser(path)) for path in inventory)
    return ProjectOptions(
        playbooks,
        inventories,
        extra_vars,
        passwords,
        JobPer(job_per),
        force_handlers,
        ansible_config(),
        secret_folders,
    )


def _run(
    check: bool,
    diff: bool,
    verify: bool,
    fail_on_change: bool,
    fail_on_unknown: bool,
    record: bool,
    tags: tuple[str, ...],
    skip_tags: tuple[str, ...],
    start_at_task: str | None,
    forks: int | None,
    hold_timeout: float,
    module_requirements: tuple[str, ...],
    verbose: int,
    limit: str | None,
    rollout: "Rollout",
) -> "RunOptions":
    from runner.plan.selection import TagSelection
    from runner.project.options import RunOptions

    if check and verify:
        raise click.UsageError("--verify applies the play and then checks it, so it cannot go with --check")
    if record and not check:
        raise click.UsageError(
            "--record belongs to --check: add that, or leave it out, as a real run records"
        )
    if fail_on_unknown and not check:
        raise click.UsageError("--fail-on-unknown belongs to --check: add that, or leave it out")
    config = ansible_config()
    only, skip = (
        frozenset(tag.strip() for text in texts for tag in text.split(","))
        for texts in (config.run_tags + tags, config.skip_tags + skip_tags)
    )
    selection = TagSelection(only, skip)
    return RunOptions(
        check,
        diff,
        verify,
        fail_on_change,
        selection,
        start_at_task,
        forks,
        verbose,
        limit,
        hold_timeout,
        module_requirements,
        record=record,
        fail_on_unknown=fail_on_unknown,
        rollout=rollout,
    )


def complete_playbook(_context: click.Context, _parameter: click.Parameter, typed: str) -> list[Any]:
    from click.shell_completion import CompletionItem

    from runner.playbook.search import shipped_playbooks

    shipped = [CompletionItem(name) for name in shipped_playbooks() if typed and name.startswith(typed)]
    return shipped or [CompletionItem(typed, type="file")]


def _once(_context: click.Context, parameter: click.Parameter, given: tuple[str, ...]) -> str | None:
    """The last of two limits would silently win, and might select more than the user meant."""
    if len(given) > 1:
        raise click.BadParameter("give it once: `a,b` is either, and `a:&b` is both", param=parameter)
    return expand_limit_files(given[0]) if given else None


def _last_context(context: click.Context, _parameter: click.Parameter, given: tuple[str, ...]) -> str | None:
    if len(set(given)) > 1 and not context.resilient_parsing:
        from runner.cli.terminal import print_error
        from runner.model.errors import KplayError

        message = f"--context is given {len(given)} times, and only the last counts: `{given[-1]}`"
        print_error(KplayError(message, "For several clusters, use `kplay run --contexts a,b`."), "warning")
    return given[-1] if given else None


output_option = click.option(
    "-o", "--output", type=click.Choice(["text", "json"]), default="text", show_default=True
)
forks_option = click.option(
    "-f", "--forks", type=click.IntRange(min=1), help="How many nodes work at once.  [default: all]"
)
yes_option = click.option("-y", "--yes", is_flag=True, help="Do not ask before changing every node.")
no_hold_option = click.option(
    "--no-hold", is_flag=True, help="Work beside a run that holds the node, and do not wait for it."
)
limit_option = click.option(
    "-l",
    "--limit",
    multiple=True,
    callback=_once,
    metavar="LIMIT",
    help="Which nodes: a label selector (zone=a), groups, names and label keys (storage:!gpu-*), "
    "or @FILE with one on each line.",
)
inventory_option = click.option(
    "-i",
    "--inventory",
    "--inventory-file",
    multiple=True,
    type=click.Path(path_type=Path),
    help="An inventory file or folder, or hosts as in a,b.  [default: from ansible.cfg, else ./inventory]",
)
hold_timeout_option = click.option(
    "--hold-timeout",
    type=click.FloatRange(min=0),
    default=300,
    show_default=True,
    metavar="SECONDS",
    help="How long to wait for a node that another run holds.",
)
namespace_option = click.option(
    "-n",
    "--namespace",
    default=DEFAULT_NAMESPACE,
    envvar="KPLAY_NAMESPACE",
    show_default=True,
    show_envvar=True,
    help="Where the Jobs run.",
)

cluster_options = bundle(
    "cluster_settings",
    _cluster,
    click.option("--kubeconfig", type=FILE, help="As in kubectl."),
    click.option("--context", multiple=True, callback=_last_context, help="As in kubectl."),
    click.option("--as", "as_user", metavar="USER", help="Impersonate this user."),
    click.option("--as-group", "as_groups", multiple=True, metavar="GROUP", help="Impersonate this group."),
)

job_options = bundle(
    "job_settings",
    _jobs,
    namespace_option,
    click.option(
        "--image",
        default=DEFAULT_IMAGE,
        envvar="KPLAY_IMAGE",
        show_default=True,
        show_envvar=True,
        metavar="REF",
        help="The agent's image: any with Python 3.11 or later.",
    ),
    click.option("--pod-patch", type=FILE, help="YAML to merge into the agent's pod."),
    click.option(
        "--start-timeout",
        type=click.FloatRange(min=0, min_open=True),
        default=DEFAULT_START_TIMEOUT,
        show_default=True,
        metavar="SECONDS",
        help="How long a pod may take to start.",
    ),
    click.option("--keep-jobs", is_flag=True, help="Leave the finished Jobs, and their logs, for a while."),
)

_VARIABLE_SOURCES = (
    inventory_option,
    click.option(
        "-e", "--extra-vars", multiple=True, metavar="VARS", help="name=value, JSON, YAML or @file."
    ),
    click.option(
        "--vault-password-file",
        "--vault-pass-file",
        multiple=True,
        type=FILE,
        envvar="ANSIBLE_VAULT_PASSWORD_FILE",
        help="A file that holds a vault's password, or a program that prints it.",
    ),
    click.option(
        "--vault-id", multiple=True, metavar="[LABEL@]SOURCE", help="Such a file or program, or `prompt`."
    ),
    click.option(
        "-J", "--ask-vault-pass", "--ask-vault-password", is_flag=True, help="Ask for the password."
    ),
    click.option(
        "--secret-folder",
        "secret_folders",
        multiple=True,
        type=click.Path(exists=True, file_okay=False, path_type=Path),
        help="A mounted Secret, with variables and vault passwords.",
    ),
)
variable_options = bundle("project_options", _project, *_VARIABLE_SOURCES)

project_options = bundle(
    "project_options",
    _project,
    click.argument(
        "playbooks", nargs=-1, required=True, metavar="PLAYBOOK...", shell_complete=complete_playbook
    ),
    *_VARIABLE_SOURCES,
    click.option(
        "--job-per",
        type=click.Choice(["run", "play", "role", "task"]),
        default="run",
        show_default=True,
        help="How much work one Job serves.",
    ),
    click.option("--force-handlers", is_flag=True, help="Run notified handlers on a failed node too."),
    *PLAYBOOK_FLAGS,
)

_run_options = bundle(
    "run_options",
    _run,
    limit_option,
    click.option("-C", "--check", is_flag=True, help="Change nothing; predict what would change."),
    click.option("-D", "--diff", is_flag=True, help="Show each change as a diff."),
    click.option(
        "--verify", is_flag=True, help="After applying, exit 3 if a second run would change anything."
    ),
    click.option("--fail-on-change", is_flag=True, help="Exit 3 if any node changes, or would."),
    click.option(
        "--fail-on-unknown", is_flag=True, help="With --check, exit 3 if a task cannot be predicted."
    ),
    click.option("--record", is_flag=True, help="With --check, write on each Node whether it has drifted."),
    click.option("-t", "--tags", multiple=True, metavar="TAGS", help="Run only the tasks with these tags."),
    click.option("--skip-tags", multiple=True, metavar="TAGS", help="Skip the tasks with these tags."),
    click.option("--start-at-task", metavar="NAME", help="Pass over the tasks before this one."),
    forks_option,
    hold_timeout_option,
    click.option(
        "--module-requirement",
        "module_requirements",
        multiple=True,
        metavar="LIBRARY",
        help="Bring a Python library to the nodes for Ansible's modules, as in `cryptography` or 'lxml>=5'.",
    ),
    click.option("-v", "--verbose", count=True, help="Unfold the results, and show their values."),
)


def run_options(command: Callable[..., Any]) -> Callable[..., Any]:
    return bundle("rollout", rollout, *ROLLOUT_FLAGS)(_run_options(command))
