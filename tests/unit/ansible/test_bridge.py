"""The bridge's processes and protocol, driven through a project's own plugins."""

import datetime
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import pytest

from runner.ansible.bridge import wire
from runner.ansible.client import Bridge
from runner.ansible.errors import BridgeError
from runner.model.errors import KplayError
from runner.model.source import Authored
from tests.lab.system import wait_for
from tests.support.local_agents import alive

pytestmark = pytest.mark.oracle

FILTERS = """
import os, subprocess, sys
from ansible.utils.display import Display
from kplay_bridge import kplay

def noisy(value):
    print('{"result": "forged"}', flush=True)
    os.write(2, b"noise" * 100_000)
    Display().warning(f"careful with {value}")
    return value

def stuck(path):
    child = subprocess.Popen(["sleep", "600"])
    with open(path + ".new", "w") as file:
        file.write(f"{os.getpid()} {child.pid} {os.getppid()}")
    os.rename(path + ".new", path)
    child.wait()

class FilterModule:
    def filters(self):
        return {
            "same": lambda value: value,
            "noisy": noisy,
            "stuck": stuck,
            "asks": lambda value: kplay.ask("question", value),
            "crash": lambda value: os._exit(3),
            "broken": lambda value: 1 / 0,
            "server": lambda value: os.getppid(),
        }
"""


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    (folder / "filter_plugins").mkdir()
    (folder / "filter_plugins/mine.py").write_text(FILTERS)
    return folder


@pytest.fixture(scope="module")
def bridge(home):
    bridge = Bridge()
    bridge.callbacks["variable"] = lambda *path: ["absent"]
    bridge.add_playbook_folder(home)
    return bridge


def apply(bridge, name, value=None, **options):
    request = {"kind": "filter", "name": name, "args": [value], "options": {}}
    return bridge.call("templating.call", request, **options)


def test_values_keep_their_types(bridge):
    value = {
        1: b"\xff\x00",
        None: datetime.date(2024, 2, 29),
        "$": ["bytes", "not a tag"],
        "at": datetime.datetime(2024, 1, 2, 3, 4, 5, 6, tzinfo=datetime.UTC),
        "text": "ünï\n\x00\udcff",
        "numbers": [10**30, 0.1, float("inf"), True],
        "large": "x" * 3_000_000,
    }
    assert apply(bridge, "same", value) == value


def test_the_wire_also_carries_what_ansible_would_not_store():
    value = [(1, 2), {3}, datetime.timedelta(days=-1, microseconds=5), Decimal("1.10")]
    assert wire.decode(wire.parse(wire.line(wire.encode(value, lambda text: False))), str) == value


def test_only_the_authors_text_is_a_template_and_results_are_data(bridge):
    assert apply(bridge, "same", ["{{ 6 * 7 }}", Authored("{{ 6 * 7 }}")]) == ["{{ 6 * 7 }}", 42]
    assert type(apply(bridge, "same", Authored("text"))) is str
    assert type(apply(bridge, "same", Authored("text"), authored=True)) is Authored


def test_what_a_plugin_prints_is_dropped_and_its_warning_is_passed_on(bridge):
    warnings = []
    assert apply(bridge, "noisy", "this", warn=warnings.append) == "this"
    assert warnings == ["careful with this"]


def test_a_callback_may_call_the_bridge_again(bridge):
    def question(depth):
        return depth and 1 + apply(bridge, "asks", depth - 1, callbacks={"question": question})

    assert question(3) == 3


def test_a_callbacks_error_comes_back_as_it_was(bridge):
    error = KplayError("no", "Say yes.")

    def question(value):
        raise error

    with pytest.raises(KplayError) as raised:
        apply(bridge, "asks", callbacks={"question": question})
    assert raised.value is error


def test_a_failure_or_a_crash_costs_one_request(bridge):
    with pytest.raises(BridgeError, match="division by zero"):
        apply(bridge, "broken")
    with pytest.raises(BridgeError, match="ended before it answered"):
        apply(bridge, "crash")
    assert apply(bridge, "same", 1) == 1


def test_a_slow_request_holds_up_no_other_and_dies_when_it_is_given_up(bridge, tmp_path):
    pids = tmp_path / "pids"

    def give_up(future):
        wait_for("the processes", pids.exists)
        with ThreadPoolExecutor(20) as pool:
            assert list(pool.map(lambda number: apply(bridge, "same", number), range(60))) == [*range(60)]
        raise TimeoutError

    impatient = bridge.copy()
    impatient._wait = give_up
    with pytest.raises(TimeoutError):
        apply(impatient, "stuck", str(pids))
    worker, child, _ = pids.read_text().split()
    wait_for("the processes", lambda: not alive(worker) and not alive(child))


def test_a_copy_keeps_its_folders_to_itself(bridge, tmp_path):
    (tmp_path / "library").mkdir()
    (tmp_path / "library/ping.py").touch()
    other = bridge.copy()
    other.add_role_folder(tmp_path)
    ping = {"kind": "module", "name": "ping"}
    assert other.call("names.resolve", ping)["path"] == str(tmp_path / "library/ping.py")
    assert bridge.call("names.resolve", ping)["name"] == "ansible.builtin.ping"


def test_a_server_that_was_killed_is_replaced(bridge):
    server = apply(bridge, "server")
    os.kill(server, signal.SIGKILL)
    wait_for("the processes", lambda: not alive(server))
    assert apply(bridge, "server") not in (server, 1)


def test_all_its_processes_end_when_kplay_is_killed(home, tmp_path):
    pids = tmp_path / "pids"
    program = f"""
from pathlib import Path
from runner.ansible.client import Bridge
bridge = Bridge()
bridge.add_playbook_folder(Path({str(home)!r}))
bridge.callbacks["variable"] = lambda *path: ["absent"]
bridge.call("templating.call", dict(kind="filter", name="stuck", args=[{str(pids)!r}], options={{}}))
"""
    with subprocess.Popen([sys.executable, "-c", program]) as kplay:
        try:
            wait_for("the processes", pids.exists)
        finally:
            kplay.kill()
    wait_for("the processes", lambda: not any(map(alive, pids.read_text().split())))
