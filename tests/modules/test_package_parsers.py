"""The parts of the package back ends that the lab's tools and packages cannot show."""

import os
import subprocess

import pytest

from runner.agent.host.packages import locks, openpgp, rpm, wait_until_idle
from runner.agent.host.packages.dnf_tool import parse_transaction
from runner.agent.host.packages.tdnf_tool import Tdnf
from runner.agent.host.services.systemd import parse_properties
from runner.agent.result import Failure


@pytest.mark.parametrize(
    ("older", "newer"),
    [
        ("1.9", "1.10"),
        ("1.0~rc1", "1.0"),
        ("1.0", "1.0^git1"),
        ("1.0^git1", "1.0.1"),
        ("1.0a", "1.0.1"),
        ("1.0-9.el9", "1.0-10.el9"),
        ("1:9.0", "2:1.0"),
    ],
)
def test_rpm_versions_are_ordered(older, newer):
    assert (rpm.compare(older, newer), rpm.compare(newer, older)) == (-1, 1)


def test_tdnf_fails_for_a_package_that_it_passed_over():
    class OnlyCurl(rpm.Database):
        def satisfying(self, requests):
            curl = rpm.Package("curl", "", "8.0", "1", "x86_64")
            return {request: [curl] if curl.answers_to(request.name) else [] for request in requests}

    tdnf = Tdnf("tdnf", "tdnf", [], OnlyCurl())
    with pytest.raises(Failure, match="tdnf did not install jq, as"):
        tdnf.confirm_installed([rpm.Request("curl"), rpm.Request("jq")])


def test_a_version_without_epoch_or_release_matches_any():
    assert rpm.compare("3:24.0.7-1.el9", "24.0.7") == 0


@pytest.mark.parametrize(
    ("text", "pinned"),
    [
        ("docker-ce-3:24.0.7-1.el9", ("docker-ce", "3:24.0.7-1.el9")),
        ("kubelet-1.34.1-150500.1.1.x86_64", ("kubelet", "1.34.1-150500.1.1")),
        ("java-17-openjdk", None),
        ("nfs-utils", None),
    ],
)
def test_a_version_is_told_from_a_name(text, pinned):
    assert rpm.Request.parse(text).pinned == pinned


YUM = """
================================================================================
 Package              Arch      Version                 Repository        Size
================================================================================
Updating:
 curl                 x86_64    8.3.0-1.amzn2.0.7       amzn2-core       368 k
Installing for dependencies:
 iscsi-initiator-utils-iscsiuio
                      x86_64    6.2.0.874-7.amzn2       amzn2-core        90 k
Skipped (dependency problems):
 broken               noarch    1-1                     extras            10 k

Transaction Summary
"""
DNF5 = """
Package                         Arch   Version            Repository       Size
Upgrading:
 curl                           x86_64 0:8.3.0-1.amzn2.0.7 updates    450.0 KiB
   replacing curl               x86_64 0:8.0.1-1          fedora      449.0 KiB
Installing group/module packages:
 iscsi-initiator-utils-iscsiuio x86_64 6.2.0.874-7.amzn2  fedora      160.0 KiB
Installing groups:
 Storage Tools

Transaction Summary:
"""


@pytest.mark.parametrize("table", [YUM, DNF5], ids=["yum", "dnf5"])
def test_transaction_tables(table):
    changes = parse_transaction(table, [rpm.Package("curl", "", "8.0.1", "1", "x86_64")])
    assert changes.gone == {"curl-8.0.1-1.x86_64"}
    assert changes.new == {
        "curl-8.3.0-1.amzn2.0.7.x86_64",
        "iscsi-initiator-utils-iscsiuio-6.2.0.874-7.amzn2.x86_64",
    }


def test_a_unit_s_command_may_span_lines():
    text = "ExecStart={ path=/bin/sh ; argv[]=/bin/sh -c a\nActiveState=no ; status=0/0 }\n"
    properties = parse_properties(text + "Id={odd\nActiveState=active\n")
    assert (properties["Id"], properties["ActiveState"]) == ("{odd", "active")
    assert properties["ExecStart"].endswith("status=0/0 }")


@pytest.fixture
def pid_file(tmp_path, monkeypatch):
    path = tmp_path / "zypp.pid"
    monkeypatch.setattr(locks, "_LOCKED_FILES", ())
    monkeypatch.setattr(locks, "_PID_FILES", (str(path),))
    with subprocess.Popen(["sleep", "60"]) as holder:
        path.write_text(f"{holder.pid}\n")
        yield path
        holder.kill()


def test_a_pid_file_holds_the_lock_only_for_the_process_that_wrote_it(pid_file):
    with pytest.raises(Failure, match=rf"`sleep` \(process {pid_file.read_text().strip()}\) still holds"):
        wait_until_idle(0)
    os.utime(pid_file, (0, 0))
    wait_until_idle(0)


def test_a_key_survives_armour_as_people_save_it_and_a_cut_one_is_none():
    packet = b"\xc6\x06\x04\x00\x00\x00\x01\x16"
    keys = openpgp.read_keys(packet)
    saved = openpgp.armoured(keys).replace(b"-\n\n", b"-\nComment: ours\n\n").replace(b"\n", b"\r\n  ")
    assert [key.packets for key in openpgp.read_keys(b"\xef\xbb\xbf" + saved)] == [packet]
    assert openpgp.read_keys(packet[:-1]) == []
