"""How the `k8s` lookup finds a kind."""

import pytest

from runner.kube.client.objects import read_objects
from runner.model.errors import ClusterError
from runner.model.queries import ObjectQuery

GROUPS = ("a.test", "b.test")
WIDGETS = {"name": "widgets", "singularName": "widget", "kind": "Widget", "namespaced": True}


async def two_groups_of_widgets(request):
    if request.path == "/apis":
        versions = {"versions": [{"version": "v1"}], "preferredVersion": {"version": "v1"}}
        return {"kind": "APIGroupList", "groups": [{"name": name, **versions} for name in GROUPS]}
    if request.path.endswith("/v1"):
        resources = [] if request.path == "/api/v1" else [WIDGETS | {"shortNames": ["wg"]}]
        return {"kind": "APIResourceList", "resources": resources}
    return {"items": [{}]}


def read(server, kind):
    return server.ask(two_groups_of_widgets, lambda cluster: read_objects(cluster, ObjectQuery(kind)))


@pytest.mark.parametrize(
    ("kind", "group"),
    [
        ("Widget", "a.test"),
        ("widgets.b.test", "b.test"),
        ("wg.b.test", "b.test"),
        ("Widget.v1.b.test", "b.test"),
    ],
)
def test_a_kind_may_name_its_group_as_in_kubectl(server, kind, group):
    assert read(server, kind) == [{"apiVersion": f"{group}/v1", "kind": "Widget"}]


@pytest.mark.parametrize("kind", ["widgets.c.test", "widgets.v2.b.test"])
def test_another_group_or_version_does_not_stand_in(server, kind):
    with pytest.raises(ClusterError, match="has no kind"):
        read(server, kind)
