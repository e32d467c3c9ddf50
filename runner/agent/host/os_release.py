"""Which operating system the host runs."""

import os
import re

_FAMILIES = {
    "Debian": "debian ubuntu raspbian linuxmint pop kali devuan gardenlinux",
    "RedHat": "rhel centos fedora rocky almalinux amzn ol alinux anolis openeuler tencentos eurolinux",
    "Suse": "suse sles sled sles_sap sle-micro sl-micro opensuse opensuse-leap opensuse-tumbleweed",
    "Alpine": "alpine",
    "Archlinux": "arch manjaro",
    "Flatcar": "flatcar",
    "Gentoo": "gentoo",
}
_IMMUTABLE = {"talos": "Talos", "bottlerocket": "Bottlerocket", "flatcar": "Flatcar", "cos": "COS"}
_MANAGERS = {"Debian": "apt", "Suse": "zypper", "Alpine": "apk", "Archlinux": "pacman", "Gentoo": "portage"}


def parse_release(text: str) -> dict[str, str]:
    """The variables of a file such as os-release or lsb-release."""
    fields = {}
    for name, value in re.findall(r"^\s*(\w+)=(.*?)\s*$", text, re.MULTILINE):
        quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "\"'"
        fields[name] = re.sub(r"\\([\"$`\\])", r"\1", value[1:-1] if quoted else value)
    return fields


def os_release() -> dict[str, str]:
    for path in ("/etc/os-release", "/usr/lib/os-release"):
        if os.path.exists(path):
            with open(path, encoding="utf-8", errors="surrogateescape") as file:
                return parse_release(file.read())
    return {}


def family_of(release: dict[str, str]) -> str:
    """Ansible's name for the family. A system of no known family is a family of its own."""
    for word in (release.get("ID", ""), *release.get("ID_LIKE", "").split()):
        for family, members in _FAMILIES.items():
            if word.lower() in members.split():
                return family
    return release.get("NAME") or os.uname().sysname


def os_family() -> str:
    return family_of(os_release())


def package_manager() -> str:
    """As the fact `pkg_mgr` names it: apt, dnf5, dnf, yum, zypper and so on, or "unknown"."""
    family = os_family()
    if family != "RedHat":
        return _MANAGERS.get(family, "unknown")
    if os.path.exists("/run/ostree-booted"):
        return "atomic_container"
    for program in ("/usr/bin/dnf", "/usr/bin/microdnf"):
        if os.path.exists(program):
            return "dnf5" if os.path.realpath(program) == "/usr/bin/dnf5" else "dnf"
    return "yum" if os.path.exists("/usr/bin/yum") else "unknown"


def immutable_system() -> str | None:
    """The name of the system, if it is one whose root cannot be changed."""
    return _IMMUTABLE.get(os_release().get("ID", ""))
