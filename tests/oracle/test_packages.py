from pathlib import Path

import pytest

pytestmark = pytest.mark.oracle

ODD_UNITS = r"""
    cd /usr/lib/systemd/system
    for unit in static indirect template@; do
        printf '[Service]\nExecStart=/bin/sleep infinity\n' > oracle-$unit.service
    done
    printf '[Install]\nAlso=lab-daemon.service\n' >> oracle-indirect.service
    printf '[Install]\nWantedBy=multi-user.target\n' >> oracle-template@.service
    printf '%s\n' '#!/bin/sh' '### BEGIN INIT INFO' '# Provides: oracle-script' '# Required-Start:' \
        '# Required-Stop:' '# Default-Start: 2 3 4 5' '# Default-Stop: 0 1 6' '### END INIT INFO' \
        '[ "$1" != status ] || exit 3' > /etc/init.d/oracle-script
    chmod +x /etc/init.d/oracle-script
    DEBIAN_FRONTEND=noninteractive apt-get install -yqq gnupg python3-debian  # for Ansible's modules
"""
CLEANUP = """
    dpkg --purge lab-hello lab-daemon lab-extra
    rm -f /etc/apt/sources.list.d/* /etc/apt/keyrings/* /etc/apt/trusted.gpg*~ /etc/apt/trusted.gpg
    find /etc /usr/lib/systemd/system -name '*oracle-*' -delete
"""
# What the tools print, times, and the facts of which the playbook shows the part that twins share.
UNCOMPARED = (
    *(
        f"{task}: {stream}{lines}"
        for task in ("A version", "Past the hold", "Latest", "Removed")
        for stream in ("stdout", "stderr")
        for lines in ("", "_lines")
    ),
    *("cache_update_time", "ansible_facts"),
    *(f"{task}: status" for task in ("Started", "Still started", "Odd units", "A static unit", "Masked")),
)


def test_debian_packages_and_services(twins, lab):
    playbook = Path(__file__).with_name("packages").joinpath("debian.yml").read_text()
    twins.sh(ODD_UNITS)
    try:
        twins.same(playbook, args=["-e", f"repository={lab.repository_url}"], ignore=UNCOMPARED)
    finally:
        twins.sh(CLEANUP)
