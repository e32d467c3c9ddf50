"""Runs one playbook through ansible-core and through kplay, and compares all that both leave behind.

    def test_editing(tmp_path):
        same_in_both(tmp_path, '''
            - hosts: localhost
              gather_facts: false
              tasks:
                - lineinfile: {path: "{{ dir }}/f", line: b}
        ''', given="echo a > f")

Each task's status and values are compared, then the recap, the exit code and the files in `dir`.
Every key that Ansible returns must have the same value in kplay, unless it is named in `ignore`.
Ansible runs once. kplay runs as the command, on local hosts, and then on nodes with pipelining on and off.
"""

import json
import os
import shutil
import stat
import subprocess
import sys
import textwrap
from dataclasses import asdict, dataclass
from pathlib import Path

from runner.model.events import TaskFinished
from tests.oracle.on_nodes import run_on_nodes
from tests.support.ansible import ANSIBLE_PLAYBOOK
from tests.support.command import parse_recap

# Times and Ansible's own workings; and diffs, which the module cases check.
NEVER_COMPARED = frozenset(
    {
        *("start", "end", "delta", "stop", "invocation", "exception", "diff", "warnings", "deprecations"),
        *("include", "include_args", "discovered_interpreter_python", "failed_when_suppressed_exception"),
    }
)


@dataclass(frozen=True)
class Trace:
    results: dict  # For each host, a list of (task, status, values).
    recap: dict
    code: int
    output: str
    pipelines: tuple = ()  # The titles of the calls in each, where they are known.


def ansible_trace(folder, args, env=None, timeout=280):
    settings = {
        "ANSIBLE_CALLBACK_PLUGINS": str(Path(__file__).with_name("plugins")),
        "ANSIBLE_PYTHON_INTERPRETER": sys.executable,
        "ANSIBLE_PIPELINING": "1",
        "ANSIBLE_NOCOLOR": "1",
        "ANSIBLE_INTERNAL_POLL_INTERVAL": "0.01",  # By default it looks for results every millisecond.
    }
    command = [ANSIBLE_PLAYBOOK, *args]
    return _trace(command, folder / "ansible.jsonl", settings | (env or {}), timeout)


def kplay_trace(folder, args, env=None, timeout=280):
    command = [sys.executable, "-P", Path(__file__).with_name("traced_kplay.py"), "run", *args]
    return _trace(command, folder / "kplay.jsonl", env or {}, timeout)


def node_trace(folder, args, pipelining):
    ran = run_on_nodes(folder, args, pipelining)
    results = {}
    for event in ran.events:
        if isinstance(event, TaskFinished):
            values = json.loads(json.dumps(event.outcome.values, default=str))
            results.setdefault(event.host, []).append((event.task.name, event.outcome.status, values))
    tallies = {host: asdict(summary.tally) for host, summary in ran.end.hosts.items()}
    recap = {host: counts for host, counts in tallies.items() if any(counts.values())}
    return Trace(results, recap, ran.end.exit_code, "\n".join(ran.warnings), tuple(ran.pipelines))


def _trace(command, results_file, env, timeout):
    results_file.write_text("")
    done = subprocess.run(
        command,
        cwd=results_file.parent,
        env=os.environ | {"ORACLE_RESULTS": str(results_file), "LC_ALL": "C.UTF-8"} | env,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=timeout,
        check=False,
    )
    results = {}
    for entry in map(json.loads, results_file.read_text().splitlines()):
        results.setdefault(entry["host"], []).append((entry["task"], entry["status"], entry["values"]))
    # Ansible leaves out a host that ran nothing.
    recap = {host: counts for host, counts in parse_recap(done.stdout).items() if any(counts.values())}
    return Trace(results, recap, done.returncode, done.stdout + done.stderr)


def differences(theirs, ours, ignore=()):
    """`ignore` names result keys, at any depth, as `key` or as `task name: key`."""
    found = []
    for host in sorted(theirs.results.keys() | ours.results.keys()):
        expected, actual = theirs.results.get(host, []), ours.results.get(host, [])
        for (task, status, values), (our_task, our_status, our_values) in zip(expected, actual, strict=False):
            if (task, status) != (our_task, our_status):
                said = values.get("msg"), our_values.get("msg")
                found.append(f"{host}: Ansible: {task!r} {status}; kplay: {our_task!r} {our_status}; {said}")
            elif task != "Gathering Facts":
                skipped = NEVER_COMPARED | {entry.removeprefix(f"{task}: ") for entry in ignore}
                # Each explains a failure or a skip in its own words.
                skipped |= {"msg"} if status in ("failed", "skipped", "unreachable") else set()
                found += _unequal(values, our_values, skipped, f"{host}: {task}: ")
        if len(expected) != len(actual):
            theirs_more, ours_more = expected[len(actual) :], actual[len(expected) :]
            found.append(f"{host}: at the end, Ansible ran {theirs_more}, and kplay {ours_more}")
    if (theirs.recap, theirs.code) != (ours.recap, ours.code):
        found.append(f"Ansible: {theirs.recap}, exit {theirs.code}; kplay: {ours.recap}, exit {ours.code}")
    return found


def same_in_both(tmp_path, playbook, *, files=None, given="", args=(), ignore=(), pipelines=True):
    """`files` go beside the playbook. `pipelines` says whether any can form. Returns the command's trace."""
    project, scratch = tmp_path / "project", tmp_path / "scratch"
    content = {"play.yml": playbook, **(files or {})}
    for name, text in content.items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_bytes(text if isinstance(text, bytes) else textwrap.dedent(text).encode())
    inventory = ["-i", "hosts.ini"] if "hosts.ini" in content else []
    args = ["play.yml", "-e", f"dir={scratch}", *inventory, *args]

    def from_scratch(trace, setting):
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir()
        subprocess.run(["sh", "-ec", given], cwd=scratch, check=True)
        return trace(project, args, setting), files_in(scratch)

    def same_as_ansible(how, trace, setting):
        ours, our_files = from_scratch(trace, setting)
        found = differences(theirs, ours, ignore)
        assert not found, "\n".join([how, *found, "" if ours.results else ours.output])
        assert our_files == their_files, how
        return ours

    env = {"KUBECONFIG": str(tmp_path / "no-kubeconfig")}
    theirs, their_files = from_scratch(ansible_trace, env)
    assert theirs.results, theirs.output
    local = same_as_ansible("On local hosts:", kplay_trace, env)
    assert bool(same_as_ansible("On nodes, pipelined:", node_trace, True).pipelines) == pipelines
    assert not same_as_ansible("On nodes, one by one:", node_trace, False).pipelines
    return local


def same_on_local_hosts(folder, files, *args):
    """Only the two commands, for flags that `run_on_nodes` does not read. Returns kplay's trace."""
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(textwrap.dedent(text))
        (folder / name).chmod(0o755 if text.startswith("#!") else 0o644)
    env = {"KUBECONFIG": str(folder / "no-kubeconfig")}
    theirs, ours = (trace(folder, ["play.yml", *args], env) for trace in (ansible_trace, kplay_trace))
    assert theirs.results, theirs.output
    found = differences(theirs, ours, ignore=["ansible_facts", "ansible_included_var_files"])
    assert not found, "\n".join([*found, "" if ours.results else ours.output])
    return ours


def files_in(folder):
    def described(path):
        status = path.lstat()
        content = os.readlink(path) if path.is_symlink() else path.read_bytes() if path.is_file() else None
        return stat.filemode(status.st_mode), status.st_uid, status.st_gid, content

    # A backup's name holds a time and a process id.
    return {
        str(path.relative_to(folder)): described(path) for path in folder.rglob("*") if path.name[-1] != "~"
    }


def _unequal(theirs, ours, ignore, where):
    if isinstance(theirs, dict) and isinstance(ours, dict):
        for key, value in theirs.items():
            if key in ignore or key.startswith("_ansible") or (key == "msg" and theirs.get("failed")):
                continue
            if key in ours:
                yield from _unequal(value, ours[key], ignore, f"{where}{key}.")
            else:
                yield f"{where}{key}: Ansible has {value!r}, and kplay nothing"
    elif isinstance(theirs, list) and isinstance(ours, list) and len(theirs) == len(ours):
        for index, (value, our_value) in enumerate(zip(theirs, ours, strict=True)):
            yield from _unequal(value, our_value, ignore, f"{where}{index}.")
    elif theirs != ours or isinstance(theirs, bool) != isinstance(ours, bool):
        yield f"{where[:-1]}: Ansible has {theirs!r}, and kplay {ours!r}"
