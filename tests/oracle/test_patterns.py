"""Host patterns select the same hosts as in Ansible. It lists them unordered, so slices check the order."""

import json
import os
import random
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.unit.inventory.inventories import inventory_in, names

pytestmark = pytest.mark.oracle

HOSTS = """
    lone.example.com
    [web]
    web[03:05]
    web01
    [db]
    db-[a:c]
    web04
    [edge]
    web01
    db-b
    [empty]
    [eu:children]
    edge
    db
    [world:children]
    eu
    web
"""
NODES = ["db-a", "db-b", "db-c", "lone.example.com", "web01", "web03", "web04", "web05"]
WORDS = [
    *("all", "*", "ungrouped", "web", "db", "edge", "empty", "eu", "world", "nothing", *NODES),
    *("web*", "*.com", "db-?", "e*", "~web0[13]", "~(db|edge)$", "~.*b"),
    *("web[0]", "web[-1]", "db[1:2]", "world[2:]", "all[0:3]", "eu[0:0]", "db-*[1]"),
]


def random_patterns(count):
    chance = random.Random(20261225)
    for _ in range(count):
        terms = [
            chance.choice(["", "", "&", "!"]) + chance.choice(WORDS) for _ in range(chance.randint(2, 4))
        ]
        yield chance.choice([",", ", ", ":"]).join(terms)


def ansible_hosts(folder, patterns):
    (folder / "plays.yml").write_text(json.dumps([{"hosts": pattern} for pattern in patterns]))
    command = [
        Path(sys.executable).with_name("ansible-playbook"),
        "-i",
        "inventory",
        "--list-hosts",
        "plays.yml",
    ]
    environment = os.environ | {"ANSIBLE_HOME": str(folder / "home")}
    listing = subprocess.check_output(
        command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, text=True
    )
    return [sorted(hosts.split()) for hosts in re.findall(r"hosts \(\d+\):\n((?: {6}.*\n)*)", listing)]


def test_patterns_match_as_in_ansible(tmp_path):
    inventory = inventory_in(tmp_path, {"inventory/hosts": HOSTS}, NODES)
    slices = [f"{word}[0:{end}]" for word in ("all", "world", "eu", "*", "w*") for end in range(len(NODES))]
    patterns = [*WORDS, *slices, *random_patterns(200)]
    expected = dict(zip(patterns, ansible_hosts(tmp_path, patterns), strict=True))
    assert {pattern: sorted(names(inventory.match(pattern))) for pattern in patterns} == expected
