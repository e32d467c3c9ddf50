import asyncio
from contextlib import aclosing

import pytest
from aiohttp import web

from runner.kube.client import api, cluster
from runner.kube.client.exec_stream import ExecStream
from runner.kube.jobs.agent_job import AgentJob, JobResources
from runner.kube.jobs.informer import Informer
from runner.kube.settings import JobSettings
from runner.model.errors import ClusterError, Unreachable
from runner.model.hosts import Node
from tests.unit.kube.server import events, in_turn, item, page, reset, status


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(cluster, "REWATCH_SECONDS", 0)
    monkeypatch.setattr(api, "BRIEF_SECONDS", 0.5)


@pytest.mark.parametrize("code", [429, 500, 502, 503, 504])
def test_a_passing_refusal_is_retried(server, code):
    assert server.ask(in_turn(status(code), {"a": 1})) == {"a": 1}


@pytest.mark.parametrize(
    ("answer", "cause", "tries"),
    [
        (lambda: status(503, "etcd is away"), "answered 503: etcd is away", range(2, 5)),
        (lambda: status(429, "slow down", {"Retry-After": "600"}), "slow down", [1]),
        (lambda: status(401), "credentials of `alice` in context `test`", [2]),
        (lambda: status(403, 'User "alice" cannot list resource "nodes"'), "cannot list", [1]),
        (lambda: web.Response(text="<html>Sign in"), "does not answer as a Kubernetes API server", [1]),
    ],
)
def test_a_lasting_refusal_ends_with_its_cause_and_a_remedy(server, answer, cause, tries):
    async def handle(request):
        return answer()

    with pytest.raises(ClusterError, match=cause) as caught:
        server.ask(handle)
    assert caught.value.remedy
    assert len(server.requests) in tries


def test_a_disruption_budget_is_not_mistaken_for_throttling(server):
    causes = [{"reason": "DisruptionBudget", "message": "The disruption budget db needs 2 pods"}]
    with pytest.raises(ClusterError, match="budget db") as caught:
        server.ask(in_turn(status(429, "Cannot evict.", details={"causes": causes})))
    assert (caught.value.status, len(server.requests)) == (429, 1)


def test_a_restarted_server_may_refuse_while_it_loads_its_rules(server):
    async def twice(cluster):
        return [await cluster.request("POST", "/x", {}) for _ in range(2)]

    assert server.ask(in_turn({"n": 1}, reset, status(403), {"n": 2}), twice) == [{"n": 1}, {"n": 2}]


def test_requests_queued_behind_a_hopeless_one_fail_without_waiting_their_own_time(server):
    async def one_after_another(cluster):
        tries = []
        for _ in range(3):
            with pytest.raises(ClusterError, match="cannot reach"):
                await cluster.request("DELETE", "/x")
            tries.append(len(server.requests))
        return tries

    first, *later = server.ask(reset, one_after_another)
    assert first > 1
    assert later == [first, first]


def test_an_object_that_the_server_names_is_never_sent_twice(server):
    with pytest.raises(ClusterError, match="cannot reach"):
        server.ask(reset, lambda cluster: cluster.request("POST", "/x", {"metadata": {"generateName": "a"}}))
    assert len(server.requests) == 1


def test_a_job_whose_answer_was_lost_is_made_once_and_still_removed(server):
    async def start(cluster):
        informer = Informer(cluster, "kplay", "run")
        shared = JobResources(cluster, JobSettings(start_timeout=0.01), informer, print)
        job = AgentJob(shared, "a", informer.expect("job", Node("a")), returning=False)
        with pytest.raises(Unreachable, match="the Job controller made no pod"):
            await job.start({"metadata": {"name": "job"}})
        await job.release()
        assert await asyncio.gather(*shared.removals) == [None]

    server.ask(in_turn(reset, status(409, 'jobs.batch "job" already exists'), {}), start)
    assert [request.method for request in server.requests] == ["POST", "POST", "DELETE"]


def test_a_list_is_paged_and_starts_again_if_it_expires(server):
    answers = in_turn(page(item("old"), more="x"), status(410), page(item("a"), more="y"), page(item("b")))
    assert [node.name for node in server.ask(answers, lambda cluster: cluster.nodes())] == ["a", "b"]
    assert [request.query.get("continue") for request in server.requests] == [None, "x", None, "y"]


def test_a_watch_resumes_from_its_bookmark_and_after_a_410_reports_what_it_missed(server):
    async def collect(cluster):
        async with aclosing(cluster.watch("/x")) as changes:
            seen = [await anext(changes) for _ in range(9)]
        return [f"{kind} {each['metadata']['uid']}" for kind, each in seen]

    large = item("d", "2") | {"data": "x" * 500_000}
    answers = in_turn(
        page(item("a"), item("b"), item("c")),
        events(("ADDED", large), ("BOOKMARK", {"metadata": {"resourceVersion": "7"}})),
        events(("ERROR", {"code": 410})),
        page(item("a"), item("b", "8"), item("c", "8", uid="c2"), version="9"),
        events(("DELETED", item("a", "10"))),
    )
    assert server.ask(answers, collect) == [
        *("ADDED a", "ADDED b", "ADDED c", "ADDED d"),
        *("DELETED c", "DELETED d", "MODIFIED b", "ADDED c2", "DELETED a"),
    ]
    assert [each.query.get("resourceVersion") for each in server.requests] == [None, "1", "7", None, "9"]


def test_an_old_server_leaves_the_user_to_the_kubeconfig(server):
    assert server.ask(in_turn(status(404)), lambda cluster: cluster.user()) == "alice"


def test_a_stream_carries_bytes_both_ways_and_ends_with_the_reason(server):
    data = bytes(range(256)) * 3000

    async def kubelet(request):
        socket = web.WebSocketResponse(protocols=["v4.channel.k8s.io"])
        await socket.prepare(request)
        await socket.send_bytes(b"\x01")
        for _ in range(3):
            await socket.send_bytes(b"\x01" + (await socket.receive_bytes())[1:])
        await socket.send_bytes(b'\x03{"message": "container not found"}')
        return socket

    async def talk(cluster):
        stream = await ExecStream.open(cluster, "kplay", "pod", ["cat", "a b&c"])
        await stream.send(data)
        assert b"".join([await stream.receive() for _ in range(3)]) == data
        with pytest.raises(ConnectionError, match="container not found"):
            await stream.receive()
        await stream.close()
        with pytest.raises(ConnectionError):
            await stream.send(b"late")

    server.ask(kubelet, talk)
    assert server.requests[0].query.getall("command") == ["cat", "a b&c"]


@pytest.mark.parametrize("answer", [dict, lambda: status(403)], ids=["allowed", "refused"])
def test_requests_take_the_connections_that_were_opened_ahead(server, answer):
    peers, all_there = {}, asyncio.Barrier(3)

    async def handle(request):
        peers.setdefault(request.path, set()).add(request.transport.get_extra_info("peername"))
        await all_there.wait()
        return answer() if request.path == "/version" else {}

    async def question(cluster):
        cluster.api.connect_ahead(3)
        await asyncio.gather(*cluster.api._connecting)
        await asyncio.gather(*(cluster.request("GET", "/x") for _ in range(3)))

    server.ask(handle, question)
    assert len(peers["/x"]) == 3 and peers["/x"] == peers["/version"]
