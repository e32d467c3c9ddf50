"""In a pipe, a run says whom it waits for while another package manager is at work."""

import pytest

from tests.support.local_agents import waiting_for

PLAY = "- {hosts: all, gather_facts: false, tasks: [package: {name: lab-stale, state: absent}]}"
# lab-slow sleeps as it installs. With this for `sleep`, it holds the lock until the test lets go.
GATE = "mkfifo /run/gate; printf '#!/bin/sh\\nread _ < /run/gate\\n' > /tmp/gate; chmod +x /tmp/gate"
INSTALL = {
    "debian": "dpkg -i /opt/lab/repository/lab-slow_1.0_all.deb",
    "redhat": "rpm -U /opt/lab/repository/lab-slow-1.0-1.noarch.rpm",
    "suse": "zypper -n --no-gpg-checks install /opt/lab/repository/lab-slow-1.0-1.noarch.rpm",
}


@pytest.mark.parametrize("family", INSTALL)
def test_the_wait_is_said_once_and_names_the_holder(kplay, new_node, family):
    node = new_node(family)
    node.sh(f"""
        {GATE}
        systemd-run -p BindPaths=/tmp/gate:/usr/bin/sleep {INSTALL[family]}
        {waiting_for("/var/lib/lab-slow", seconds=40)}
    """)
    run = kplay.start("run", kplay.write("play.yml", PLAY), "-l", node.name)

    said = next((line for line in run.stdout if "holds the package lock" in line), "")
    node.sh("echo > /run/gate")

    holder = "dpkg" if family == "debian" else "rpm"  # zypper installs through rpm.
    assert f"waiting for `{holder}` (process " in said
    assert said not in run.stdout.read()
    assert kplay.finish(run).code == 0
