"""Runs the real `kplay` command, in a folder of the test's own.

    ran = kplay.play("- {hosts: all, tasks: [ping: ]}", "-l", node.name)
    assert ran.code == 0 and ran.recap[node.name]["ok"] == 2

`kplay` uses the lab. `offline` has no kubeconfig, for plays on localhost and commands that need no cluster.
"""

import json
import os
import re
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

import pytest

PROGRAM = str(Path(sys.executable).with_name("kplay"))
_RECAP = re.compile(r"^(\S+) +: ((?:\w+=\d+ *){7})$", re.MULTILINE)


def parse_recap(text):
    """The counts of each host, from kplay's output or from Ansible's."""
    return {
        host: {name: int(number) for name, number in re.findall(r"(\w+)=(\d+)", counts)}
        for host, counts in _RECAP.findall(text)
    }


@dataclass(frozen=True)
class Ran:
    code: int
    out: str
    err: str

    @property
    def text(self):
        return self.out + self.err

    @property
    def recap(self):
        return parse_recap(self.out)

    @property
    def json(self):
        return json.loads(self.out)

    def __repr__(self):
        return f"exit code {self.code}\n{self.text}"


class Kplay:
    def __init__(self, folder, env):
        self.folder = folder
        self.env = os.environ | env
        self._started = []

    def shorten(self, **seconds):
        """Sets fields of `Timing` for the commands that follow."""
        self.env["KPLAY_TEST_TIMING"] = json.dumps(seconds)

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text))
        return path

    def __call__(self, *args, env=None, timeout=200):
        return self.finish(self.start(*args, env=env), timeout)

    def play(self, playbook, *args, **options):
        return self("run", self.write("play.yml", playbook).name, *args, **options)

    def start(self, *args, env=None, stdin=subprocess.DEVNULL):
        """Returns the Popen, for a test that signals it or acts meanwhile. End it with `finish`."""
        process = subprocess.Popen(
            [PROGRAM, *map(str, args)],
            cwd=self.folder,
            env=self.env | (env or {}),
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        self._started.append(process)
        return process

    def finish(self, process, timeout=200):
        out, err = process.communicate(timeout=timeout)
        assert "Traceback (most recent call last)" not in err, err
        return Ran(process.returncode, out, err)

    def end_all(self):
        for process in self._started:
            process.kill()
            process.wait()


@pytest.fixture
def kplay(lab, tmp_path):
    command = Kplay(tmp_path, lab.env)
    yield command
    command.end_all()


@pytest.fixture
def offline(tmp_path):
    command = Kplay(tmp_path, {"KUBECONFIG": str(tmp_path / "no-kubeconfig")})
    yield command
    command.end_all()


def read_until(process, words):
    """Takes a started command's output as far as these words, and leaves all the rest for `finish`.

    `finish` goes past the buffer of `process.stdout`, so it would lose what that had read ahead.
    """
    seen = b""
    while not seen.endswith(words.encode()):
        byte = os.read(process.stdout.fileno(), 1)
        assert byte, f"it ended without saying `{words}`:\n{seen.decode()}"
        seen += byte


def limit(*nodes):
    return "-l", ",".join(node.name for node in nodes)


def changes(ran):
    """How many tasks changed each host, in a run that must have succeeded."""
    assert ran.code == 0, ran.text
    return {name: counts["changed"] for name, counts in ran.recap.items()}
