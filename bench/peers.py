"""Ansible, Mitogen and pyinfra, each set up for speed, over SSH to the rig's nodes."""

import sys
from pathlib import Path

from bench.commands import BenchError, timed
from bench.rig import unchanged
from tests.lab.system import run

HOME = Path(sys.prefix, "peers")
ANSIBLE_CONFIG = """\
[defaults]
inventory = hosts.ini
interpreter_python = /usr/bin/python3
remote_user = root
local_tmp = {folder}/ansible-tmp
{strategy}
[ssh_connection]
pipelining = true
ssh_args = -F {folder}/ssh_config
"""
SSH_CONFIG = """\
IdentityFile {folder}/key
IdentitiesOnly yes
UserKnownHostsFile {folder}/known_hosts
ControlMaster auto
ControlPersist 600
ControlPath {folder}/ssh-%h
"""


class Peers:
    def __init__(self, rig):
        if not (HOME / "bin/pyinfra").exists():
            raise BenchError("the peers are not installed; run `make bench`")
        self._rig, self._folder = rig, rig.folder
        self._open_ssh()
        self._configure_ansible()
        self._configure_pyinfra()

    def ansible(self, config, tasks=None):
        """With `tasks`, the run must find as many, all converged."""
        environment = {"ANSIBLE_CONFIG": str(self._folder / f"{config}.cfg")}
        sample = timed([HOME / "bin/ansible-playbook", self._rig.steady], environment, self._folder)
        return unchanged(sample, len(self._rig.nodes), tasks) if tasks else sample

    def pyinfra(self):
        return timed([HOME / "bin/pyinfra", "-y", "hosts.py", "steady_pyinfra.py"], folder=self._folder)

    def _open_ssh(self):
        folder, known = self._folder, []
        run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / "key")
        (folder / "ssh_config").write_text(SSH_CONFIG.format(folder=folder))
        for node in self._rig.nodes:
            admit = "mkdir -p /root/.ssh && cat > /root/.ssh/authorized_keys && systemctl start ssh"
            node.sh(admit, input=(folder / "key.pub").read_text())
            known.append(f"{node.address} {node.sh('cat /etc/ssh/ssh_host_ed25519_key.pub')}")
            hang_up = ("ssh", "-F", folder / "ssh_config", "-O", "exit", node.address)
            self._rig.cleanup.callback(run, *hang_up, check=False)
        (folder / "known_hosts").write_text("".join(known))

    def _configure_ansible(self):
        folder = self._folder
        hosts = (f"{node.name} ansible_host={node.address}\n" for node in self._rig.nodes)
        (folder / "hosts.ini").write_text("".join(hosts))
        (plugins,) = HOME.glob("lib/*/site-packages/ansible_mitogen/plugins/strategy")
        mitogen = f"strategy = mitogen_linear\nstrategy_plugins = {plugins}"
        for name, strategy in {"ansible": "", "mitogen": mitogen}.items():
            (folder / f"{name}.cfg").write_text(ANSIBLE_CONFIG.format(folder=folder, strategy=strategy))

    def _configure_pyinfra(self):
        login = {
            "ssh_user": "root",
            "ssh_key": str(self._folder / "key"),
            "ssh_known_hosts_file": str(self._folder / "known_hosts"),
        }
        hosts = [(node.name, {"ssh_hostname": node.address, **login}) for node in self._rig.nodes]
        (self._folder / "hosts.py").write_text(f"nodes = {hosts!r}\n")
