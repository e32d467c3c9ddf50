"""Action plugins on a node that has no Python."""

import pytest

from tests.support.command import changes, limit
from tests.support.gates import statuses
from tests.support.node_pools import play

pytestmark = pytest.mark.oracle

KUBELET_CONFIG = "/etc/kubernetes/kubelet.yaml"
RULE = "-A INPUT -p tcp -m tcp --dport 4242 -j DROP"
SWALLOWS_ERRORS = f"""
    from contextlib import suppress
    from ansible.plugins.action import ActionBase

    class ActionModule(ActionBase):
        def run(self, tmp=None, task_vars=None):
            self._transfer_data("{KUBELET_CONFIG}", "not: [yaml")
            with suppress(Exception):
                self._low_level_execute_command("systemctl restart kubelet")
            self._low_level_execute_command("touch /run/went-on")
            return {{}}
"""
TELLS_THE_OWNER = """
    from ansible.plugins.action import ActionBase

    class ActionModule(ActionBase):
        def run(self, tmp=None, task_vars=None):
            path = self._transfer_data(self._make_tmp_path() + "sent", "text")
            owner = self._execute_remote_stat(path, task_vars, follow=False)
            user = self._low_level_execute_command("id -un")["stdout"].strip()
            return {"msg": f"{owner['pw_name']} owns, {user} runs"}
"""


@pytest.fixture(scope="module")
def node(lab):
    with lab.temporary_nodes("debian") as (node,):
        node.sh("apt-get update -qq && apt-get install -qq iptables")
        yield node


def test_iptables_state_confirms_its_rules_through_a_new_job(kplay, node):
    node.sh("iptables -A INPUT -j ACCEPT")
    node.sh(f"iptables {RULE}; iptables-save -t filter > /root/rules; iptables -F INPUT")
    restore = {"community.general.iptables_state": {"state": "restored", "path": "/root/rules"}}
    playbook = play(restore | {"async": 60, "poll": 0})
    assert changes(kplay.play(playbook, *limit(node))) == {node.name: 1}
    assert RULE in node.sh("iptables -S")
    assert node.sh("ls -A /root/.ansible_async") == "", "the module is not waiting to roll back"
    assert changes(kplay.play(play(restore), *limit(node))) == {node.name: 0}


def test_every_step_is_the_tasks_users(kplay, node):
    kplay.write("action_plugins/whose.py", TELLS_THE_OWNER)
    ran = kplay.play(play({"whose": None}, become=True, become_user="nobody"), *limit(node), "-v")
    assert changes(ran) == {node.name: 0} and "nobody owns, nobody runs" in ran.out
    assert "kplay-action" not in node.sh("ls /tmp /var/tmp /run")


def test_the_guard_undoes_a_plugins_write_and_stops_the_plugin(kplay, node):
    before = node.sh(f"cat {KUBELET_CONFIG}")
    kplay.write("action_plugins/breaks.py", SWALLOWS_ERRORS)
    ran = kplay.play(
        play({"name": "breaks", "breaks": None, "ignore_errors": True}), *limit(node), "-o", "json"
    )
    assert statuses(ran.json, node) == {"breaks": "failed"}, ran
    assert ran.json["hosts"][node.name]["rolled_back"]
    assert node.sh(f"cat {KUBELET_CONFIG}; test ! -e /run/went-on") == before
