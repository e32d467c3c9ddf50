"""What ansible.cfg, and the flags that override it, say for a play that is silent."""

from dataclasses import replace

from runner.config import AnsibleConfig
from runner.model.tasks import Keywords, Variables

# For kplay's own playbooks and commands, whomever a project logs in as.
AS_ROOT: Variables = {"ansible_user": "root", "ansible_become": False}


def with_defaults(outer: Keywords, config: AnsibleConfig) -> Keywords:
    """`become` is not among them: its default depends on the machine that a task runs on."""
    return replace(
        outer,
        any_errors_fatal=config.any_errors_fatal or None,
        connection="local" if config.transport == "local" else None,
        no_log=config.no_log or None,
        remote_user=config.remote_user,
        timeout=config.task_timeout or None,
    )
