import socket
import threading
import time

import pytest

from runner.agent.context import Context
from runner.agent.dispatch import run_module
from runner.agent.host import commands
from runner.agent.result import Failure, Missing
from runner.model.events import Status
from tests.lab.system import wait_for
from tests.modules.harness import Case, cases

SCRIPT = {"files/say it.sh": '#!/bin/sh\necho "[$1] $#"; touch done; exit ${STATUS:-0}\n'}


def unguarded(module, args, stdout, **options):
    return Case(
        module, args, predicts=Status.SKIPPED, changes_again=True, returns={"stdout": stdout}, **options
    )


COMMANDS = {
    "splits like a shell, without one": unguarded("command", "echo 'a  b' '|' x=1 ;", "a  b | x=1 ;"),
    "expands variables": unguarded(
        "command", "echo $A $UNSET", "1 $UNSET", keywords={"environment": {"A": 1}}
    ),
    "leaves variables": unguarded(
        "command", {"argv": ["echo", "$HOME"], "expand_argument_vars": False}, "$HOME"
    ),
    "reads an empty stdin": unguarded("command", "cat", ""),
    "reads the stdin given": unguarded(
        "command", {"cmd": "cat", "stdin": "a", "strip_empty_ends": False}, "a\n"
    ),
    "creates, from chdir": Case("command", "touch made chdir={dir} creates=ma*", then="ls", prints="made\n"),
    "removes": Case("command", "rm {dir}/f removes={dir}/f", given="touch f", then="ls", prints=""),
    "a satisfied guard": Case("command", "false creates=/", changed=False, returns={"rc": 0}),
    "a failing program": Case("command", "false", fails="non-zero", returns={"rc": 1, "cmd": ["false"]}),
    "no such program": Case("command", "no-such-program", fails="cannot run `no-such", returns={"rc": 2}),
    "no such folder": Case("command", "true chdir={dir}/no", fails="no such folder"),
    "an open quote": Case("command", {"cmd": "echo 'a"}, fails="cannot split"),
    "shell": unguarded("shell", "echo a | tr a b; echo c > /dev/stdout", "b\nc"),
    "another shell": unguarded("shell", {"cmd": "echo $0", "executable": "/bin/bash"}, "/bin/bash"),
    "bytes that are not UTF-8": unguarded("shell", {"cmd": r"printf 'a\377'"}, "a\udcff"),
    "raw keeps the newline": unguarded("raw", "echo a", "a\n"),
    "script": unguarded("script", "'say it.sh' 'a b' c chdir={dir}", "[a b] 2\n", files=SCRIPT),
    "script with an interpreter": unguarded(
        "script", {"cmd": "text", "executable": "cat"}, "plain", files={"files/text": "plain"}
    ),
    "a failing script": Case(
        "script",
        "'say it.sh' chdir={dir}",
        files=SCRIPT,
        keywords={"environment": {"STATUS": 3}},
        fails="non-zero",
        returns={"rc": 3},
    ),
    "wait_for text": Case(
        "wait_for",
        {"path": "{dir}/log", "search_regex": r"^port (?P<port>\d+)"},
        given=r"printf '\377\nport 80\n' > log",
        changed=False,
        predicts=Status.SKIPPED,
        returns={"match_groups": ["80"], "match_groupdict": {"port": "80"}},
    ),
    "wait_for gives up": Case(
        "wait_for", {"path": "{dir}/no", "timeout": 0}, fails="Timeout when waiting for file"
    ),
    "wait_for a host with an empty part": Case(
        "wait_for", {"host": ".localhost", "port": 1, "timeout": 0}, fails="'.localhost' is not a host name"
    ),
    "wait_for a negative time": Case(
        "wait_for", {"port": 1, "timeout": 0, "connect_timeout": -1}, fails="negative"
    ),
    "wait_for a bad pattern": Case(
        "wait_for", {"path": "/", "search_regex": "("}, fails="not a regular expression"
    ),
}


@cases(COMMANDS)
def test_commands(case, local):
    case.run(local)


@pytest.mark.parametrize("shielded", [False, True])
def test_a_child_that_holds_stdout_neither_blocks_nor_dies(tmp_path, shielded):
    daemon = "for i in $(seq 200); do [ -e go ] && break; sleep 0.05; done; seq 100000 && touch survived"
    done = commands.run(["sh", "-c", f"({daemon}) & echo started"], cwd=str(tmp_path), shielded=shielded)
    assert done == (0, "started\n", "")
    (tmp_path / "go").touch()
    wait_for("the daemon's last step", (tmp_path / "survived").exists, 10)


@pytest.mark.parametrize("shielded", [False, True])
def test_output_past_the_limit_is_cut_and_marked(monkeypatch, shielded):
    monkeypatch.setattr(commands, "OUTPUT_LIMIT", 4)
    done = commands.run(["cat"], stdin="x" * 300_000, shielded=shielded)
    assert done.stdout == "xxxx\n[output cut: kept 4 of 300000 bytes]\n"


def test_a_program_may_leave_its_stdin_unread():
    assert commands.run(["true"], stdin="x" * 300_000).rc == 0


def test_failures_name_the_program():
    with pytest.raises(Failure, match="`sh` failed with status 3: why"):
        commands.run_checked(["sh", "-c", "echo why >&2; exit 3"])
    with pytest.raises(Missing, match="no program `no-such-program`"):
        commands.require("no-such-program")


def test_wait_for_follows_a_port_through_its_life():
    def holds(**args):
        return not run_module("wait_for", {"port": port, "timeout": 0, **args}, Context()).failed

    def greet():
        with server.accept()[0] as peer:
            peer.sendall(b"SSH-")
            time.sleep(0.05)
            peer.sendall(b"2.0")

    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        assert holds(state="drained")
        greeter = threading.Thread(target=greet)
        greeter.start()
        assert holds(search_regex="SSH-2", timeout=10)
        greeter.join()
        with socket.create_connection(("127.0.0.1", port)):
            assert not holds(state="drained")
            assert holds(state="drained", exclude_hosts=["127.0.0.1"])
        assert holds() and not holds(state="stopped")
    assert holds(state="stopped") and not holds()
