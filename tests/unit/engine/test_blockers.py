"""Which predicted changes excuse an interrupted dpkg or a missing kernel module in a dry run."""

import pytest

from runner.agent.blockers import INTERRUPTED_DPKG, MISSING_KERNEL_MODULE
from runner.agent.result import Result
from runner.engine.state.blockers import Blockers
from runner.project.registry import Registry

KERNEL, BOTH = {MISSING_KERNEL_MODULE}, {INTERRUPTED_DPKG, MISSING_KERNEL_MODULE}


@pytest.mark.parametrize(
    ("module", "args", "values", "removed"),
    [
        ("package", {"name": ["open-iscsi", "util-linux", "nfs-kernel-server"]}, {}, set()),
        ("lineinfile", {"path": "/etc/iscsi/initiatorname.iscsi"}, {}, set()),
        ("modprobe", {"name": "nfs"}, {}, set()),
        ("package", {"name": "linux-modules-extra-6.8.0-31-generic"}, {}, KERNEL),
        ("zypper", {"name": "jq,drbd-kmp-default"}, {}, KERNEL),
        ("apt", {"name": "zfsutils"}, {"stdout": "Inst zfs-dkms (2.1.11-1 Debian [all])\n"}, KERNEL),
        ("dnf", {"name": "drbd"}, {"results": ["Installed: kmod-drbd-9.2-1.x86_64"]}, KERNEL),
        ("copy", {"dest": "/lib/modules/6.1.0/extra/x.ko"}, {}, KERNEL),
        ("reboot", {}, {}, KERNEL),
        ("shell", {"cmd": "dpkg --configure -a"}, {}, BOTH),
    ],
)
def test_what_a_change_may_remove(module, args, values, removed):
    blockers = Blockers()
    blockers.note_change("a", Registry().traits(module), args, Result(True, **values))
    assert {each for each in BOTH if blockers.may_be_removed("a", Result(blocked_by=each))} == removed
    assert not any(blockers.may_be_removed("b", Result(blocked_by=each)) for each in BOTH)
