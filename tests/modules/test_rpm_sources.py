"""rpm_key, yum_repository and zypper_repository."""

import pytest

from tests.modules.harness import Case, cases
from tests.modules.package_helpers import in_lab

NO_KEYS = "rpm -qa gpg-pubkey | xargs -r rpm -e;"
KEYS = "rpm -qa gpg-pubkey | wc -l"
IMPORTED = "echo '{key}' > key.asc; rpm --import key.asc"


def key(args, prints, **expected):
    return Case("rpm_key", args, then=KEYS, prints=f"{prints}\n", cleanup=NO_KEYS, **expected)


KEY_CASES = {
    "imports": key(
        {"key": "{repository}/signed/key.gpg", "fingerprint": "{fingerprint}"}, 1, diff="{fingerprint}"
    ),
    "another fingerprint": key(
        {"key": "{repository}/signed/key.asc", "fingerprint": "AB" * 20}, 0, fails="is {fingerprint}"
    ),
    "a file that rpm has": key({"key": "{dir}/key.asc"}, 1, given=IMPORTED, changed=False),
    "removes by id": key({"key": "{fingerprint}", "state": "absent"}, 0, given=IMPORTED),
}


@pytest.mark.parametrize("family", ["redhat", "suse"])
@cases(KEY_CASES)
def test_rpm_key(case, family, on_node, lab):
    in_lab(case, lab).run(on_node(family))


OTHERS = "# Kept.\n[other]\nbaseurl=file:///other\n"
OURS = "[lab]\nbaseurl = file:///a\n\tfile:///b\nexclude = x* y\ngpgcheck = 0\nname = The lab\n\n"
WANTED = {
    "description": "The lab",
    "baseurl": ["file:///a", "file:///b"],
    "gpgcheck": False,
    "exclude": "x*,y",
}


def repository(args, before, after, **expected):
    given = f"printf '{before}' > lab.repo" if before else ""
    args = {"name": "lab", "reposdir": "{dir}"} | args
    return Case("yum_repository", args, given, then="cat *.repo || echo none", prints=after, **expected)


YUM_CASES = {
    "creates": repository(WANTED, "", OURS, diff="+gpgcheck = 0"),
    "appends": repository(WANTED, OTHERS, f"{OTHERS}\n{OURS}"),
    "replaces in place": repository(WANTED, f"[lab]\n# Old.\nenabled=0\n\n{OTHERS}", OURS + OTHERS),
    "spacing is no change": repository(
        WANTED, OURS.replace(" = ", "="), OURS.replace(" = ", "="), changed=False
    ),
    "removes a section": repository({"state": "absent"}, OURS + OTHERS, OTHERS),
    "removes the file": repository({"state": "absent"}, OURS, "none\n"),
    "needs a URL": repository({"description": "x"}, "", "none\n", fails="one of `baseurl`"),
    "a broken file stays": repository(WANTED, "oops\n", "oops\n", fails="not a repository file"),
}


@cases(YUM_CASES)
def test_yum_repository(case, local):
    case.run(local)


SIGNED = "{repository}/signed/rpm"
ADDED = f"zypper addrepo --refresh --gpgcheck {SIGNED}/ extra;"
SETTINGS = "grep -hE '^(\\[|priority|enabled)' /etc/zypp/repos.d/extra*.repo || echo none"


def source(args, prints, given="", **expected):
    cleanup = f"rm -rf /etc/zypp/repos.d/extra* /var/cache/zypp/*/extra*; {NO_KEYS}"
    return Case(
        "zypper_repository", args, given, prints=prints, cleanup=cleanup, **{"then": SETTINGS} | expected
    )


ZYPPER_CASES = {
    "adds and refreshes": source(
        {"name": "extra", "repo": SIGNED, "disable_gpg_check": True, "auto_import_keys": True},
        "solv\n",
        then="ls /var/cache/zypp/solv/extra | grep -x solv",
        diff=f"+url: {SIGNED}",
    ),
    "a slash is no change": source(
        {"name": "extra", "repo": SIGNED}, "[extra]\nenabled=1\n", ADDED, changed=False
    ),
    "changes": source(
        {"name": "extra", "repo": SIGNED, "priority": 5, "enabled": False},
        "[extra]\nenabled=0\npriority=5\n",
        ADDED,
    ),
    "a bad URL keeps the old": source(
        {"name": "extra", "repo": "nonsense"},
        "[extra]\nenabled=1\n",
        ADDED,
        fails="zypper failed",
    ),
    "from a file": source(
        {"repo": "{dir}/x.repo"}, "[extra]\nenabled=1\n", f"printf '[extra]\\nbaseurl={SIGNED}\\n' > x.repo"
    ),
    "removes by URL": source({"repo": SIGNED, "state": "absent"}, "none\n", ADDED),
}


@cases(ZYPPER_CASES)
def test_zypper_repository(case, on_node, lab):
    in_lab(case, lab).run(on_node("suse"))
