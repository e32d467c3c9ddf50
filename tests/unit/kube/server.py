"""A loopback API server, for the answers that a real cluster does not give on demand."""

import asyncio
import json
import ssl
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path

from aiohttp import web

from runner.kube.client.cluster import Cluster
from runner.kube.settings import ClusterSettings


def status(code, message="", headers=None, **fields):
    return web.json_response({"kind": "Status", "message": message, **fields}, status=code, headers=headers)


def item(name, version="1", uid=None):
    return {"metadata": {"name": name, "uid": uid or name, "resourceVersion": version}}


def page(*items, version="1", more=None):
    return {"items": items, "metadata": {"resourceVersion": version, "continue": more}}


def events(*changes):
    return web.Response(text="".join(json.dumps({"type": t, "object": o}) + "\n" for t, o in changes))


async def reset(request):
    request.transport.abort()
    return web.Response()


def in_turn(*answers):
    """Each answer is a dictionary, a response, or a handler."""
    remaining = list(answers)

    async def handle(request):
        answer = remaining.pop(0)
        return await answer(request) if callable(answer) else answer

    return handle


@dataclass
class Server:
    folder: Path
    certificate: Path
    requests: list = field(default_factory=list)
    port: int = 0

    def kubeconfig(self, user=None, **cluster):
        address = {"server": f"https://127.0.0.1:{self.port}", "certificate-authority": str(self.certificate)}
        config = {
            "current-context": "test",
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "alice"}}],
            "clusters": [{"name": "test", "cluster": address | cluster}],
            "users": [{"name": "alice", "user": {"token": "first"} if user is None else user}],
        }
        (self.folder / "config").write_text(json.dumps(config))
        return self.folder / "config"

    @asynccontextmanager
    async def serving(self, handle, user=None, cluster=None, **settings):
        async def record(request):
            await request.read()
            self.requests.append(request)
            answer = await handle(request)
            return web.json_response(answer) if isinstance(answer, dict) else answer

        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(self.certificate, self.certificate.with_suffix(".key"))
        tls.load_verify_locations(self.certificate)
        tls.verify_mode = ssl.CERT_OPTIONAL
        runner = web.ServerRunner(web.Server(record), shutdown_timeout=0.1)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0, ssl_context=tls).start()
        self.port = runner.addresses[0][1]
        try:
            client = await Cluster.connect(
                ClusterSettings(self.kubeconfig(user, **cluster or {}), **settings)
            )
            try:
                yield client
            finally:
                await client.close()
        finally:
            await runner.cleanup()

    def ask(self, handle, question=lambda cluster: cluster.request("GET", "/x"), **options):
        async def session():
            async with self.serving(handle, **options) as cluster, asyncio.timeout(20):
                return await question(cluster)

        return asyncio.run(session())
