"""Where a task's arguments, a Secret's values and a node's words may and may not go."""

import base64
import json

import pytest

from tests.support.gates import delete_jobs_on, objects_on
from tests.support.kube import created, unique
from tests.support.node_pools import expect, play


@pytest.fixture(scope="module")
def node(lab):
    with lab.temporary_nodes("debian") as (node,):
        yield node


def test_arguments_reach_no_object_or_log_and_kept_jobs_keep_their_audit(lab, kplay, node):
    secret = unique("hunter")
    playbook = play(
        {"name": "Write {{ word }}", "copy": {"dest": "/run/{{ word }}", "content": "{{ word }}"}},
        {"shell": f"echo {secret} $WORD", "environment": {"WORD": secret}},
        {"name": "Fail", "command": "ls /{{ word }}"},
    )
    ran = kplay.play(playbook, "-l", node.name, "-e", f"word={secret}", "--keep-jobs")
    try:
        assert (ran.code, node.sh(f"cat /run/{secret}")) == (2, secret), ran
        kept = objects_on(lab, node)
        log = "".join(lab.logs("kplay", pod["metadata"]["name"], 3) for pod in objects_on(lab, node, "pods"))
        journal = node.sh("journalctl --sync; journalctl --all -o export | tr -cd '[:print:]\\n'")
        events = lab.get("events", "--all-namespaces")
    finally:
        delete_jobs_on(lab, node)
    assert sorted(each["kind"] for each in kept) == ["Job", "Pod"]
    assert [line.rpartition("=")[2] for line in log.splitlines()] == ["changed", "changed", "failed"]
    assert 'task="shell" outcome=changed' in journal
    assert secret not in json.dumps([kept, events, lab.get("node", node.name), log, journal])


def test_a_secrets_value_reaches_the_node_and_is_masked_in_every_output(lab, kplay, node):
    name, token = unique("join"), unique("token")
    encoded = base64.b64encode(token.encode()).decode()
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "data": {"token": encoded}}
    found = f"lookup('k8s', kind='Secret', namespace='default', resource_name='{name}')"
    playbook = play(
        {"copy": {"dest": "/run/join", "content": "token = {{ join.data.token | b64decode }}\n"}},
        {"command": "cat /run/join"},
        {"debug": {"var": "join"}},
        vars={"join": f"{{{{ {found} }}}}"},
    )
    reports = ["report.json", "report.xml", "report.html"]
    with created(lab, secret):
        ran = kplay.play(playbook, "-l", node.name, "-Dvv", *(f"--report={each}" for each in reports))
    assert node.sh("cat /run/join") == f"token = {token}\n"
    assert "+token = ********" in ran.out, ran
    for text in (ran.text, *((kplay.folder / each).read_text() for each in reports)):
        assert token not in text
        assert encoded not in text


def test_a_nodes_words_are_neither_control_characters_nor_templates(kplay, node):
    node.sh(r"printf 'a\033]0;title\007\033[2J\rb\302\233\377 {{ 6 * 7 }}\n' > /run/words")
    playbook = play(
        {"command": "cat /run/words", "register": "said"},
        {"name": "{{ said.stdout }}", "debug": {"msg": "{{ item }}"}, "loop": ["{{ said.stdout }}"]},
        {"lineinfile": {"path": "/run/words", "line": "more"}},
        {"shell": "cat /run/words >&2; false"},
    )
    ran = kplay.play(playbook, "-l", node.name, "-Dv")
    assert ran.code == 2, ran
    assert ran.out.count(r"a\x1b]0;title\x07\x1b[2J") >= 4
    assert r"\xff {{ 6 * 7 }}" in ran.out
    assert r"\xff 42" not in ran.out
    assert all(line.isprintable() for line in ran.text.split("\n"))


def test_an_interfaces_name_cannot_choose_where_or_as_whom_a_task_runs(kplay, new_node):
    node = new_node()
    node.sh(
        "ip link add connection type veth peer name user && ip link add host type veth peer name ssh_host"
    )
    playbook = play(
        {"command": "id -un", "register": "user"},
        expect(
            "ansible_facts.user.device == 'user'",
            "[user.stdout, ansible_connection] == ['root', 'kplay']",
            "ansible_host == ansible_ssh_host == kplay_node.addresses[0].address",
        ),
        gather_facts=True,
    )
    ran = kplay.play(playbook, "-l", node.name)
    assert ran.code == 0, ran
