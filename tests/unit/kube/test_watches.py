"""A watch outlasts what passes, and is never silent about what lasts."""

import asyncio
import json
from contextlib import aclosing

import pytest
from aiohttp import web

from runner.kube.client import api, cluster, credentials, watch_retries
from runner.kube.jobs.informer import Informer
from runner.model.errors import ClusterError
from tests.unit.kube.login_plugins import numbered_tokens, plugin
from tests.unit.kube.server import events, in_turn, item, page, status

WRONG_BODIES = [
    "<html>Sign in</html>",
    "<html>\nSign in\n</html>\n",
    "",
    "ok",
    b"\xff\x00",
    '{"type": "ADD',
    "[]\n",
    "null\n",
    '{"login": "/sso"}\n',
    '{"type": "ADDED", "object": {"metadata": {}}}\n',
    '{"type": "ERROR", "object": "x"}\n',
    '{"items": ["a"], "metadata": {"resourceVersion": "1"}}',
    '{"items": {}, "metadata": null}',
]


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(cluster, "REWATCH_SECONDS", 0)
    monkeypatch.setattr(api, "BRIEF_SECONDS", 0.01)
    monkeypatch.setattr(credentials, "FAILURE_STANDS_SECONDS", 0)
    monkeypatch.setattr(watch_retries, "WARN_AFTER_SECONDS", 0)
    monkeypatch.setattr(watch_retries, "FIRST_PAUSE", 0.01)


def names(count):
    async def collect(cluster):
        async with aclosing(cluster.watch("/x")) as changes:
            return [(await anext(changes))[1]["metadata"]["name"] for _ in range(count)]

    return collect


def watching(body):
    async def handle(request):
        return web.Response(body=body) if "watch" in request.query else page()

    return handle


@pytest.mark.parametrize("body", WRONG_BODIES)
def test_a_wrong_answer_to_every_watch_ends_it_with_the_cause(server, body):
    with pytest.raises(ClusterError, match="does not answer as a Kubernetes API server"):
        server.ask(watching(body), names(1))


@pytest.mark.parametrize("body", WRONG_BODIES)
def test_a_wrong_answer_to_any_other_request_is_explained(server, body):
    async def handle(request):
        return web.Response(body=body)

    async def each(cluster):
        for question in (cluster.nodes(), cluster.node("a"), cluster.user(), names(1)(cluster)):
            with pytest.raises(ClusterError, match="does not answer as a Kubernetes API server"):
                await question

    server.ask(handle, each)


def test_a_proxys_404_is_not_a_deleted_node_and_a_list_cannot_go_round(server):
    with pytest.raises(ClusterError, match="HTML page"):
        missing = web.Response(status=404, text="<html>", content_type="text/html")
        server.ask(in_turn(missing), lambda cluster: cluster.node("a"))
    with pytest.raises(ClusterError, match="repeats a page"):
        server.ask(in_turn(page(more="x"), page(more="x")), lambda cluster: cluster.nodes())


def test_a_watch_that_has_worked_outlasts_a_login_page_and_says_so_once(server):
    warnings, pages = [], [web.Response(text="<html>") for _ in range(3)]
    last = web.Response(text=json.dumps({"type": "ADDED", "object": item("b")}))  # With no newline.
    answers = in_turn(page(), events(("ADDED", item("a"))), *pages, last)
    assert server.ask(answers, names(2), warn=warnings.append) == ["a", "b"]
    assert ["it sent HTML" in warning.message for warning in warnings] == [True]


@pytest.mark.parametrize(
    "answer", [lambda: status(503, "away"), lambda: events(("ERROR", {"message": "away"}))]
)
def test_a_fault_of_the_server_that_lasts_is_told(server, answer):
    warnings = []

    async def handle(request):
        if "watch" not in request.query:
            return page()
        return events(("ADDED", item("a"))) if warnings else answer()

    assert server.ask(handle, names(1), warn=warnings.append) == ["a"]
    assert "away" in warnings[0].message


@pytest.fixture
def flaky_login(tmp_path):
    second_fails = '[ $(wc -l < runs) = 2 ] && { echo "SSO is away" >&2; exit 1; }\n'
    return plugin(tmp_path, second_fails + numbered_tokens("2999-01-01T00:00:00Z"))


def test_a_watch_outlasts_a_failed_renewal(server, flaky_login):
    async def handle(request):
        if "watch" not in request.query:
            return page(item("a"))
        return (
            status(401) if request.headers["Authorization"] == "Bearer t1" else events(("ADDED", item("b")))
        )

    warnings = []
    assert server.ask(handle, names(2), user=flaky_login, warn=warnings.append) == ["a", "b"]
    assert "SSO is away" in warnings[0].message


def test_a_request_outlasts_a_failed_renewal(server, flaky_login):
    async def twice(cluster):
        return [await cluster.request("GET", "/x") for _ in range(2)]

    answers = in_turn({"n": 1}, status(401), status(401), {"n": 2})
    assert server.ask(answers, twice, user=flaky_login) == [{"n": 1}, {"n": 2}]


def test_a_run_learns_that_its_pods_cannot_be_watched(server):
    async def observe(cluster):
        informer = Informer(cluster, "kplay", "run")
        await informer.start()
        while not informer.failure:  # noqa: ASYNC110
            await asyncio.sleep(0.01)
        await informer.stop()
        return informer.failure.message

    assert "it sent HTML" in server.ask(watching("<html>"), observe)
