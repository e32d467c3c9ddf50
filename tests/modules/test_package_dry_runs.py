"""A dry run of a package module leaves a fresh node as it found it."""

import pytest

from runner.model.events import Status
from tests.modules.targets import Target

# What the kubelet, the runtime and the journal write by themselves is left out.
# Any query, even `rpm -q`, marks itself in SQLite's shared memory, so that file goes by its size.
TREE = r"""
    find / -xdev \( -path /var/log/pods -o -path /var/log/containers -o -path /var/log/journal \
        -o -path /var/lib/containerd -o -path /var/lib/kubelet \) -prune \
        -o -name rpmdb.sqlite-shm -printf '%p %m %U %s\n' \
        -o -type d -printf '%p %m %U\n' -o -printf '%p %m %U %s %T@ %l\n'
"""

EVERYWHERE = [
    {"package": {"name": "lab-stale", "state": "absent"}},
    {"package": {"name": "lab-hello", "state": "present"}},
    {"package": {"name": "lab-stale", "state": "latest", "update_cache": True}},
    {"package": {"name": "*", "state": "latest"}},
    {"package_facts": {}},
]
RPM = "/opt/lab/repository/lab-hello-1.0-1.noarch.rpm"
TASKS = {
    "debian": [
        {"apt": {"name": "lab-stale", "state": "absent", "purge": True, "autoremove": True}},
        {"apt": {"deb": "/opt/lab/repository/lab-hello_1.0_all.deb", "policy_rc_d": 101}},
        {"apt": {"upgrade": "dist", "clean": True, "autoclean": True}},
        {"apt": {"name": "lab-stale", "state": "fixed"}},
        {"dpkg_selections": {"name": "lab-stale", "selection": "hold"}},
        {"apt_repository": {"repo": "deb http://127.0.0.1:1/ stable main"}},
    ],
    "redhat": [
        {"dnf": {"autoremove": True}},
        {"dnf": {"name": RPM}},
        {"dnf": {"name": "@greeters"}},
        {"dnf": {"name": "@greeters", "state": "absent"}},
        {"dnf": {"name": "lab-hello", "download_only": True, "download_dir": "/opt/downloads"}},
        {"dnf": {"name": "lab-hello", "installroot": "/opt/new-root", "releasever": "9"}},
        {"dnf": {"name": "lab-hello", "installroot": "/srv", "releasever": "9"}},
        {"dnf": {"list": "installed"}},
        {"dnf": {"list": "repos"}},
        {"rpm_key": {"key": "0123456789ABCDEF", "state": "absent"}},
    ],
    "suse": [
        {"zypper": {"name": RPM}},
        {"zypper": {"name": "*", "state": "dist-upgrade", "auto_import_keys": True}},
        {"zypper": {"name": "*", "state": "latest", "type": "patch"}},
        {"zypper": {"name": "base", "state": "absent", "type": "pattern"}},
        {"zypper": {"name": "lab-hello", "extra_args_precommand": "--root /srv"}},
        {"zypper_repository": {"name": "more", "repo": "http://127.0.0.1:1/", "runrefresh": True}},
    ],
}
# Each fetches the index, and then takes away whatever else that made.
INDEX = {
    "debian": "apt-get update; rm -f /var/cache/apt/*.bin",
    "redhat": "dnf makecache; rm -rf /var/lib/dnf /var/log/dnf* /var/log/hawkey.log",
    "suse": "zypper refresh; rm -rf /var/lib/zypp /var/log/zypp*",
}


@pytest.mark.parametrize("family", TASKS)
def test_nothing_is_written_with_or_without_an_index(family, new_node, lab, tmp_path_factory):
    node = Target(tmp_path_factory, new_node(family), lab)
    try:
        node.begin()
        node.task({"ping": {}})
        for scene in (":", INDEX[family]):
            node.sh(scene)
            before = set(node.sh(TREE).splitlines())
            outcomes = node.tasks(
                [task | {"ignore_errors": True} for task in EVERYWHERE + TASKS[family]], check=True
            )
            assert sorted(before ^ set(node.sh(TREE).splitlines())) == []
            assert [each.message for each in outcomes if each.status is Status.FAILED] == []
            assert [each.status for each in outcomes[:4]] == [Status.CHANGED] * 4
    finally:
        node.close()
