import asyncio

import pytest

from runner.actions.support import not_ready
from tests.unit.kube.server import in_turn, item, page, status

READY = {"status": {"conditions": [{"type": "Ready", "status": "True"}]}}


@pytest.fixture
def clock(monkeypatch):
    now = [0]
    monkeypatch.setattr(not_ready, "monotonic", lambda: now[0])
    return now


def fleet(size, down):
    return page(item(down), *(item(f"up-{number}") | READY for number in range(size - 1)))


@pytest.mark.parametrize(("size", "lasts"), [(3, 1), (400, 40)])
def test_drains_share_a_list_that_lasts_longer_in_a_larger_fleet(server, clock, size, lasts):
    async def ask(cluster):
        answers = await asyncio.gather(*(not_ready.not_ready_nodes(cluster, "") for _ in range(size)))
        for moment in (lasts - 0.5, lasts):
            clock[0] = moment
            answers.append(await not_ready.not_ready_nodes(cluster, ""))
        return answers

    assert server.ask(in_turn(fleet(size, "a"), fleet(size, "b")), ask) == [["a"]] * (size + 1) + [["b"]]
    assert len(server.requests) == 2


def test_each_selector_has_its_own_list_and_a_refusal_is_shared_too(server, clock):
    async def ask(cluster):
        return [await not_ready.not_ready_nodes(cluster, selector) for selector in ("x", "x", "y")]

    assert server.ask(in_turn(status(403), fleet(2, "a")), ask) == [[], [], ["a"]]
    assert [request.query["labelSelector"] for request in server.requests] == ["x", "y"]
