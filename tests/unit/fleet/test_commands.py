import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from click import ClickException
from click.testing import CliRunner

from runner.cli import kplay
from runner.model.errors import KplayError
from runner.playbook.search import shipped_playbooks

PATH = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
WATCH = ("manifest", "watch", "sysctl", "--controller-image", "kplay:1")
CRONJOB = ("manifest", "cronjob", "sysctl", "--controller-image", "kplay:1", "--schedule")


def output(*args):
    return CliRunner().invoke(kplay, args, catch_exceptions=False, standalone_mode=False).stdout


def manifest(*args):
    return {each["kind"]: each for each in yaml.safe_load_all(output(*args))}


def test_the_controller_is_unprivileged_and_never_runs_twice():
    deployment = manifest(*WATCH)["Deployment"]["spec"]
    assert (deployment["replicas"], deployment["strategy"]) == (1, {"type": "Recreate"})
    pod = deployment["template"]["spec"]
    assert pod["securityContext"]["runAsNonRoot"] and not pod.keys() & {"hostPID", "hostNetwork"}
    for container in pod["initContainers"] + pod["containers"]:
        assert container["securityContext"] == {
            "allowPrivilegeEscalation": False,
            "readOnlyRootFilesystem": True,
            "capabilities": {"drop": ["ALL"]},
        }
    cron = manifest(*CRONJOB, "@daily")["CronJob"]["spec"]
    assert (cron["concurrencyPolicy"], cron["jobTemplate"]["spec"]["backoffLimit"]) == ("Forbid", 0)


def test_the_pod_rolls_when_a_secret_changes_and_only_then():
    first, same, other = (manifest(*WATCH, "-e", f"a={n}")["Deployment"] for n in (1, 1, 2))
    assert first == same != other


def test_a_drift_check_may_not_change_nodes():
    rules = manifest(*CRONJOB, "@daily", "--check")["ClusterRole"]["rules"]
    assert rules == [{"apiGroups": [""], "resources": ["nodes"], "verbs": ["get", "list", "watch"]}]


def test_a_drift_monitor_may_write_its_findings():
    objects = manifest(*WATCH, "--check", "--record", "--fail-on-unknown")
    assert "patch" in objects["ClusterRole"]["rules"][0]["verbs"]
    args = objects["Deployment"]["spec"]["template"]["spec"]["containers"][0]["args"]
    assert {"--check", "--record", "--fail-on-unknown"} <= set(args)


def test_a_replica_may_hold_its_lease():
    objects = list(yaml.safe_load_all(output(*WATCH, "--leader-elect", "site")))
    own = next(
        each for each in objects if each["kind"] == "Role" and each["metadata"]["namespace"] == "kplay"
    )
    assert [rule["verbs"] for rule in own["rules"] if rule["resources"] == ["leases"]] == [
        ["create", "get", "update"]
    ]


def test_the_flags_reach_the_controller():
    flags = ["-l", "a=b", "-CD", "-vv", "-t", "x,y", "-f", "2", "--interval", "1h30m", "--job-per", "task"]
    name, *args = manifest(*WATCH, *flags)["Deployment"]["spec"]["template"]["spec"]["containers"][0]["args"]
    args = [each for each in args if not each.startswith("--inventory")]
    parsed = kplay.get_command(None, name).make_context(name, args).params
    expected = {"limit": "a=b", "check": True, "diff": True, "verbose": 2, "tags": ("x,y",), "forks": 2}
    assert parsed.items() >= (expected | {"interval": 5400, "job_per": "task"}).items()


@pytest.mark.parametrize(
    ("args", "complaint"),
    [
        ((*CRONJOB, "every day"), "five cron fields"),
        ((*CRONJOB, "@daily", "--deadline", "6"), "needs a unit"),
        ((*CRONJOB, "@daily", "--starting-deadline", "9s"), "10s or more"),
        ((*WATCH, "--interval", "soon"), "such as 90"),
        ((*WATCH, "--interval", "0"), "a second or more"),
        ((*WATCH, "--startup-taint", "a=b:NoSchedule"), "not the key of a taint"),
        ((*WATCH, "--startup-taint", "a", "-t", "x"), "a part of the playbook"),
        ((*WATCH, "--name", "Bad_Name"), "cannot name a controller"),
        ((*WATCH, "-l", ""), "the limit is empty"),
        ((*WATCH, "--record"), "belongs to --check"),
        ((*WATCH, "--fail-on-unknown"), "belongs to --check"),
        ((*WATCH, "--metrics-port", "0"), "not in the range"),
        ((*WATCH, "--metrics-address", "::1"), "has no port"),
        ((*WATCH, "--leader-elect", "--check"), "cannot name a Lease"),
        (("list", "iscis"), "iscsi"),
    ],
)
def test_bad_flags_are_refused(args, complaint):
    with pytest.raises((KplayError, ClickException), match=complaint):
        output(*args)


def test_list_names_each_playbook_with_its_variables():
    text = output("list")
    assert all(f"\n{name}: " in f"\n{text}" for name in shipped_playbooks())
    assert 'sysctl_file (path, default: "/etc/sysctl.d/' in text


@pytest.mark.parametrize(
    ("shell", "script"),
    [
        (
            "bash",
            'eval "$(kplay completion bash)"; COMP_WORDS=(kplay watch longh); COMP_CWORD=2;'
            '_kplay_completion kplay; echo "${COMPREPLY[@]}"',
        ),
        (
            "zsh",  # The two builtins work only at a prompt.
            'compdef() { :; }; compadd() { echo ${(P)@[-1]}; }; eval "$(kplay completion zsh)";'
            "words=(kplay watch longh); CURRENT=3; _kplay_completion",
        ),
        ("fish", "kplay completion fish | source; complete -C 'kplay watch longh'"),
    ],
)
def test_a_shell_completes_a_playbook(shell, script, tmp_path):
    assert shutil.which(shell), f"{shell} is not on PATH; `make programs` installs it"
    env = os.environ | PATH | {"HOME": str(tmp_path)}
    done = subprocess.run([shell, "-c", script], env=env, cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.split() == ["longhorn"], done.stderr
