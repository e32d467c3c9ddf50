"""The recap names the cordons that are there as the run ends, and no others."""

import pytest

from tests.lab.system import wait_for
from tests.support.node_pools import play

NOTHING = {"debug": {}}
WAIT = {"shell": "touch waiting; timeout 60 sh -c 'until test -e go; do sleep 0.1; done'"}


@pytest.fixture
def cordoning(kplay, new_node):
    """A node, and a run that has cordoned it and waits for the file `go`."""
    node = new_node(labels={"pool": "cordons"})  # A Node that is made bare never gets `managedFields`.
    kplay.write("first.yml", play({"cordon": {}}, WAIT | {"delegate_to": "localhost"}))
    process = kplay.start("run", "first.yml", "-l", node.name)
    wait_for("the cordon", (kplay.folder / "waiting").exists)
    yield node, process
    (kplay.folder / "go").touch()


def test_every_later_run_names_the_cordon_of_a_killed_one(kplay, lab, cordoning):
    node, process = cordoning
    process.kill()
    for flags in ((), ("--check",)):
        ran = kplay.play(play(NOTHING), "-l", node.name, *flags)
        assert ran.code == 0 and "stays cordoned, as the `cordon` of run" in ran.out, ran
        assert "(first, by " in ran.out and f"uncordon {node.name}" in ran.out

    lab.kubectl("uncordon", node.name)
    lab.kubectl("cordon", node.name)  # No longer kplay's, although its annotation is still there.
    ran = kplay.play(play(NOTHING), "-l", node.name)
    assert ran.code == 0 and "cordoned" not in ran.text, ran


def test_a_deleted_node_does_not_stay_cordoned(kplay, lab, cordoning):
    node, process = cordoning
    node.sh("systemctl stop kubelet")
    lab.kubectl("delete", "node", node.name)
    (kplay.folder / "go").touch()
    ran = kplay.finish(process)
    assert node.name in ran.recap and "cordoned" not in ran.text, ran
