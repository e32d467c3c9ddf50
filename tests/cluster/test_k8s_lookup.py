"""The `k8s` lookup, on the real API server."""

import json

from tests.support.kube import created, unique


def looked_up(kplay, expressions, *args):
    """The value of each, or the message of its failure."""
    tasks = [{"debug": {"msg": f"{{{{ {each} }}}}"}, "ignore_errors": True} for each in expressions]
    playbook = json.dumps([{"hosts": "localhost", "gather_facts": False, "tasks": tasks}])
    ran = kplay.play(playbook, "-o", "json", *args)
    results = [task["results"]["localhost"] for task in ran.json["plays"][0]["tasks"]]
    return [result.get("message") or result["shown"]["msg"] for result in results]


def test_any_kind_is_read_under_any_of_its_names(lab, kplay):
    plural, group = "widgets", f"{unique('lookup')}.example.com"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    definition = {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{group}"},
        "spec": {
            "group": group,
            "scope": "Namespaced",
            "names": {"plural": plural, "kind": "Widget", "shortNames": ["wg"]},
            "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
        },
    }
    widget = {"apiVersion": f"{group}/v1", "kind": "Widget", "metadata": {"name": "one"}, "size": 3}
    expected = {
        f"lookup('k8s', kind='Widget', api_version='{group}/v1', resource_name='one').size": 3,
        "query('k8s', kind='wg') | map(attribute='kind')": ["Widget"],
        "query('k8s', kind='widgets', namespace='kube-system')": [],
        f"lookup('k8s', resource_definition={widget}).size": 3,
        "query('k8s', kind='Node', resource_name='no/such')": [],
        "query('k8s', kind='ns', field_selector='metadata.name=default') | length": 1,
        "lookup('k8s', cluster_info='version').kubernetes.major": "1",
        "'apps' in lookup('k8s', cluster_info='api_groups')": True,
    }
    with created(lab, definition):
        lab.kubectl("wait", "--for=condition=Established", f"crd/{plural}.{group}")
        with created(lab, widget):
            *values, slip = looked_up(kplay, [*expected, "lookup('k8s', kind='DeamonSet')"])
    assert dict(zip(expected, values, strict=True)) == expected
    assert "no kind `DeamonSet`" in slip and "DaemonSet" in slip


def test_it_reads_as_the_user_that_the_run_impersonates(kplay):
    roles = "query('k8s', kind='ClusterRole', resource_name='view'{}) | length".format
    as_admin = ", impersonate_user='admin', impersonate_groups=['system:masters']"
    refused, allowed = looked_up(kplay, [roles(""), roles(as_admin)], "--as", "visitor")
    assert 'User "visitor" cannot get resource "clusterroles"' in refused
    assert allowed == 1
