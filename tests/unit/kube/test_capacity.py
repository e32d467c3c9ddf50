import os
import subprocess
import sys

import pytest

PROGRAM = """
import asyncio.sslproto, resource, sys
from pathlib import Path
resource.setrlimit(resource.RLIMIT_NOFILE, (256, 1024))
{}
print(resource.getrlimit(resource.RLIMIT_NOFILE)[0], asyncio.sslproto.SSLProtocol.max_size // 1024)
"""
LIBRARY = """
from runner.kube.client.cluster import Cluster, ClusterSettings
async def connect():
    await (await Cluster.connect(ClusterSettings(Path(sys.argv[1])))).close()
asyncio.run(connect())
"""
COMMAND = """
import contextlib, runner.cli
sys.argv = ["kplay", "nodes", "--kubeconfig", sys.argv[1], "--context", "absent"]
with contextlib.suppress(SystemExit):
    runner.cli.main()
"""


@pytest.mark.parametrize(
    ("code", "expected"), [(LIBRARY, "256 256"), (COMMAND, "1024 16")], ids=["library", "command"]
)
def test_only_a_command_changes_its_process(server, code, expected):
    argv = [sys.executable, "-c", PROGRAM.format(code), server.kubeconfig()]
    assert subprocess.run(argv, capture_output=True, text=True).stdout.strip() == expected


def test_the_quick_import_leaves_other_contexts_their_authorities(server):
    program = """
import ssl
from runner.kube.client.quick_import import import_aiohttp
import_aiohttp()
print(ssl.create_default_context().cert_store_stats()["x509"])
"""
    environment = os.environ | {"SSL_CERT_FILE": str(server.certificate)}
    assert subprocess.check_output([sys.executable, "-c", program], env=environment) == b"1\n"
