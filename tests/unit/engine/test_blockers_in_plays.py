"""A dry run fails on a missing kernel module, unless an earlier change may bring it."""

import pytest

from runner.model.events import Status


@pytest.mark.parametrize(
    ("earlier", "status"),
    [
        ("copy: {dest: '{{ dir }}/f', content: x}", Status.FAILED),
        ("{command: uname, changed_when: false}", Status.FAILED),
        ("command: dkms autoinstall", Status.CHANGED),
        ("copy: {dest: '{{ dir }}/lib/modules/absent.ko', content: x}", Status.CHANGED),
    ],
)
def test_a_kernel_without_the_module(rig, earlier, status):
    rig.write("scratch/modprobe", "#!/bin/sh\necho Module absent not found >&2; exit 1").chmod(0o755)
    (rig.dir / "lib/modules").mkdir(parents=True)
    ran = rig.tasks(
        f"""
        - {earlier}
        - name: load
          modprobe: {{name: absent}}
          environment: {{PATH: "{rig.dir}"}}
        """,
        check=True,
    )
    assert ran.of("load").status is status
    assert ran.of("load").values["msg"] == "Module absent not found"
