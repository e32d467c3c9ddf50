"""The command itself, with a reader that stalls or leaves."""

import json
import os
import subprocess
import sys
import time

import pytest

PLAYBOOK = """
- hosts: localhost
  gather_facts: false
  tasks:
    - debug: {msg: "{% for i in range(30000) %}line {{ i }}\\n{% endfor %}"}
    - debug: {msg: [.nan, .inf]}
    - copy: {dest: "{{ playbook_dir }}/done", content: x}
"""


@pytest.fixture
def start(tmp_path):
    def start(*flags):
        (tmp_path / "play.yml").write_text(PLAYBOOK)
        command = [sys.executable, "-m", "runner", "run", tmp_path / "play.yml", *flags]
        env = os.environ | {"KUBECONFIG": str(tmp_path / "none")}
        return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, env=env, text=True)

    return start


def test_the_run_goes_on_and_all_output_arrives_in_order(tmp_path, start):
    with start() as process:
        deadline = time.monotonic() + 60
        while not (tmp_path / "done").exists():
            assert time.monotonic() < deadline, "the run waited for its reader"
            time.sleep(0.02)
        output = process.stdout.read()
    numbers = [int(line.split()[1]) for line in output.splitlines() if line.strip().startswith("line ")]
    assert numbers == list(range(30000))
    assert "PLAY RECAP" in output
    assert process.returncode == 0


def test_a_reader_that_leaves_stops_nothing_and_the_report_is_strict_json(tmp_path, start):
    with start("-o", "json", "--report", tmp_path / "report.json") as process:
        process.stdout.close()
    assert process.returncode == 0
    report = json.loads((tmp_path / "report.json").read_text(), parse_constant=pytest.fail)
    assert report["plays"][0]["tasks"][1]["results"]["localhost"]["shown"] == {"msg": ["nan", "inf"]}
