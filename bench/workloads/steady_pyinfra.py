"""The work of steady.yml, for pyinfra."""

from io import StringIO

from pyinfra import host
from pyinfra.facts.files import File
from pyinfra.facts.server import LinuxName
from pyinfra.operations import apt, files, server, systemd

SERVERS = "# {{ family }}\n{% for server in servers %}server {{ server }}\n{% endfor %}"

apt.packages(packages=["jq"])
systemd.service(service="containerd", running=True, enabled=True)
for number in range(8):
    folder = f"/etc/steady/{number}"
    files.directory(path=folder, mode="750")
    files.put(src=StringIO(f"{host.name}\n"), dest=f"{folder}/name", mode="644")
    files.template(
        src=StringIO(SERVERS),
        dest=f"{folder}/servers",
        mode="644",
        family=host.get_fact(LinuxName),
        servers=["a.example", "b.example", "c.example"],
    )
    files.line(path=f"{folder}/limits", line=f"max={number}")
    if host.get_fact(File, path=f"{folder}/name"):
        server.shell(commands=[f"cat {folder}/name"])
