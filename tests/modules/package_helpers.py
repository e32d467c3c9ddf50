"""What the cases of the package modules share: shell lines that prepare a node, and the lab's addresses."""

import ast
from dataclasses import asdict
from urllib.request import ProxyHandler, build_opener

from tests.modules.harness import Case

LAB_PACKAGES = "lab-needs-hello lab-hello lab-extra lab-slow lab-daemon lab-provider"
VERSIONS = "lab-hello 2>/dev/null || echo no hello; lab-stale"


def deb(*names):
    return "dpkg -i " + " ".join(f"/opt/lab/repository/{name}_all.deb" for name in names) + ";"


def rpm(*names):
    return "rpm -U " + " ".join(f"/opt/lab/repository/{name}-1.noarch.rpm" for name in names) + ";"


# apt trusts its cache while dpkg's status keeps its size and its second, as it may from one case to the next.
RESET_DEBS = f"""
    dpkg --purge --force-all {LAB_PACKAGES}
    lab-stale | grep -q 1.0 || {deb("lab-stale_1.0")}
    rm -f /var/lib/apt/extended_states /var/cache/apt/pkgcache.bin
"""
RESET_RPMS = f"""
    rpm -qa {LAB_PACKAGES} | xargs -r rpm -e
    lab-stale | grep -q 1.0 || rpm -U --oldpackage /opt/lab/repository/lab-stale-1.0-1.noarch.rpm
"""


def fetched(lab, path):
    with build_opener(ProxyHandler({})).open(f"{lab.repository_url}/{path}", timeout=10) as response:
        return response.read().decode()


def in_lab(case, lab):
    """The case, with {repository}, {fingerprint} and {key} filled in."""
    text = repr(asdict(case) | {"predicts": None})
    for name, value in (
        ("{repository}", lab.repository_url),
        ("{fingerprint}", fetched(lab, "signed/fingerprint").strip()),
        ("{key}", fetched(lab, "signed/key.asc").replace("\n", "\\n")),
    ):
        text = text.replace(name, value)
    return Case(**ast.literal_eval(text) | {"predicts": case.predicts})
