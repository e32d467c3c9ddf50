import pytest

from runner.fleet import boots as boots_module
from runner.fleet.boots import Boots
from runner.model.events import Outcome, PlayStarted, Status, TaskFinished, TaskInfo
from runner.model.hosts import Host, Node


class Fleet:
    """The node `a`, whose host is `alias`, in the middle of a run."""

    def __init__(self, registry):
        self.nodes = {}
        self.boot("first")
        self.boots = Boots(self.nodes, registry.traits)
        assert not self.rebooted()
        self.boots.begin_run([Host("alias", self.nodes["a"])], dry=False)

    def boot(self, boot_id, uid="uid"):
        self.nodes["a"] = Node("a", uid, info={"bootID": boot_id})

    def finish(self, action, status=Status.CHANGED, host="alias", delegate=None, **values):
        self.boots(TaskFinished(TaskInfo(1, "", action), host, Outcome(status, values=values), 0, delegate))

    def rebooted(self):
        return bool(self.boots.rebooted())


@pytest.fixture
def fleet(project):
    return Fleet(project({"play.yml": "- hosts: all"}).registry)


def test_a_new_boot_id_counts_once_and_not_for_a_new_node(fleet):
    fleet.boot("second")
    assert [fleet.rebooted(), fleet.rebooted()] == [True, False]
    fleet.boot("third", uid="another")
    assert not fleet.rebooted()


@pytest.mark.parametrize("seen_in_time", [True, False])
def test_the_run_s_own_reboot_does_not_count_but_the_next_one_does(fleet, seen_in_time):
    if seen_in_time:
        fleet.boot("second")
    fleet.finish("reboot")
    assert not fleet.rebooted()
    fleet.boot("second")
    assert not fleet.rebooted()
    fleet.boot("third")
    assert fleet.rebooted()


def test_a_second_reboot_before_the_run_ends_counts(fleet):
    fleet.boot("second")
    fleet.finish("reboot")
    fleet.boot("third")
    assert fleet.rebooted()


@pytest.mark.parametrize(
    ("action", "task", "own"),
    [
        ("reboot", {"status": Status.FAILED}, True),  # It timed out, and the node returns later.
        ("reboot", {"status": Status.SKIPPED}, False),
        ("reboot", {"host": "localhost", "delegate": "alias"}, True),
        ("reboot", {"delegate": "b"}, False),
        ("shell", {"cmd": "sleep 2 && /sbin/shutdown -r now"}, True),
        ("command", {"cmd": ["systemctl", "reboot"]}, True),
        ("shell", {"cmd": "test -f /var/run/reboot-required"}, False),
    ],
)
def test_which_tasks_order_a_reboot(fleet, action, task, own):
    fleet.finish(action, **task)
    fleet.boot("second")
    assert fleet.rebooted() != own


def test_a_predicted_reboot_is_no_order(fleet):
    fleet.boots(PlayStarted(0, "", ["alias"], verifying=True))
    fleet.finish("reboot")
    fleet.boot("second")
    assert fleet.rebooted()


def test_an_order_does_not_last(fleet, monkeypatch):
    monkeypatch.setattr(boots_module, "ORDER_SECONDS", 0)
    fleet.finish("reboot")
    fleet.boot("second")
    assert fleet.rebooted()
