import asyncio

from runner.kube.jobs.informer import Informer
from runner.model.hosts import Node
from tests.unit.kube.server import events, item, page


def test_every_job_of_a_node_hears_of_it(server):
    async def handle(request):
        if "watch" not in request.query:
            return page()
        if request.path != "/api/v1/nodes":
            await asyncio.Event().wait()
        return events(("ADDED", item("a") | {"spec": {"unschedulable": True}}), ("DELETED", item("a")))

    async def observe(cluster):
        informer = Informer(cluster, "kplay", "run")
        statuses = [informer.expect(job, Node(name, name)) for job, name in ("1a", "2a", "3b")]
        await informer.start()
        while not statuses[1].ending:
            await statuses[1].news()
        await informer.stop()
        return [(each.node.unschedulable, each.ending) for each in statuses]

    assert server.ask(handle, observe) == [*[(True, "the Node was deleted")] * 2, (False, None)]
