"""Two Debian nodes that start alike. ansible-core configures one, and kplay the other.

    def test_groups(twins):
        twins.same('''
            - hosts: all
              gather_facts: false
              tasks:
                - group: {name: one}
                - command: getent group one
        ''')

Results are compared as in `compare.py`. To compare the state of the nodes, end with a task that prints it.
The twins last for the session, so use names of your own on them.
"""

import json
import shlex
import textwrap
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.oracle.compare import ansible_trace, differences, kplay_trace

# systemd-timedated would step the clock of the machine that the nodes run on.
PREPARATION = """
    systemctl mask --now systemd-timedated
    apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -yqq python3 python3-apt
"""


class Twins:
    def __init__(self, lab, nodes, folders):
        self.ansible_node, self.kplay_node = nodes
        self._lab, self._folders = lab, folders

    def sh(self, script):
        """Run a script on both nodes, and return what it printed on Ansible's and on kplay's."""
        with ThreadPoolExecutor(2) as both:
            return tuple(both.map(lambda node: node.sh(script), (self.ansible_node, self.kplay_node)))

    def traces(self, playbook, *, files=None, args=(), one_node=False):
        """Run a playbook through both at once. With `one_node` both use kplay's, so it must only read."""
        project = self._folders.mktemp("twins")
        text = playbook if isinstance(playbook, str) else json.dumps(playbook)
        for name, content in {"play.yml": text, **(files or {})}.items():
            (project / name).parent.mkdir(parents=True, exist_ok=True)
            (project / name).write_bytes(
                content if isinstance(content, bytes) else textwrap.dedent(content).encode()
            )
        host = self.kplay_node.name  # Ansible knows its node by this name too, so that results line up.
        reach = ssh_to(self.kplay_node if one_node else self.ansible_node, self._folders.mktemp("ssh"))
        with ThreadPoolExecutor(2) as both:
            theirs = both.submit(ansible_trace, project, ["play.yml", "-i", f"{host},", *args], reach)
            ours = both.submit(kplay_trace, project, ["play.yml", "-l", host, *args], self._lab.env)
            return theirs.result(), ours.result()

    def same(self, playbook, *, runs=1, ignore=(), **options):
        """Assert that both give the same results. Returns kplay's last trace."""
        for _ in range(runs):
            theirs, ours = self.traces(playbook, **options)
            assert theirs.results, theirs.output
            found = differences(theirs, ours, ignore)
            assert not found, "\n".join(found)
        return ours


def ssh_to(node, folder):
    """Ansible's settings for an `ssh`, written to `folder`, that runs its last argument on the node."""
    ssh = folder / "ssh"
    enter = shlex.join(map(str, node.exec_argv))
    ssh.write_text(f'#!/bin/sh\nfor last; do :; done\nexec {enter} /bin/sh -c "cd; $last"\n')
    ssh.chmod(0o755)
    return {
        "ANSIBLE_SSH_EXECUTABLE": str(ssh),
        "ANSIBLE_SSH_TRANSFER_METHOD": "piped",
        "ANSIBLE_PYTHON_INTERPRETER": node.sh("readlink -f /usr/bin/python3").strip(),
    }


@pytest.fixture(scope="session")
def twins(lab, tmp_path_factory):
    with lab.temporary_nodes("debian", "debian") as nodes:
        pair = Twins(lab, nodes, tmp_path_factory)
        pair.sh(PREPARATION)
        yield pair
