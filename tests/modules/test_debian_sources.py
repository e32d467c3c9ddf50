"""apt_key, apt_repository, deb822_repository, dpkg_selections and debconf."""

from runner.model.events import Status
from tests.modules.harness import Case, cases, diff_text
from tests.modules.package_helpers import RESET_DEBS, deb, in_lab

CLEANUP = """
    rm -f /etc/apt/sources.list.d/* /etc/apt/keyrings/* /etc/apt/trusted.gpg /etc/apt/trusted.gpg.d/lab.*
    rm -f /var/lib/apt/lists/*signed*
    echo PURGE | debconf-communicate lab-hello
"""
SOURCE = "deb {repository}/signed/deb stable main"
LIST = "/etc/apt/sources.list.d/lab.list"
KEY = "cp key.asc /etc/apt/trusted.gpg.d/lab.asc;"
LISTED = f"echo {SOURCE} > {LIST};"
USABLE = "apt-get update -qq 2>/dev/null && apt-cache pkgnames lab-extra"
ASKED = "echo lab-hello lab-hello/tone multiselect warm, loud | debconf-set-selections;"
QUESTION = {"name": "lab-hello", "question": "lab-hello/tone"}
DEB822 = {"name": "The Lab", "uris": "{repository}/signed/deb", "suites": "stable", "components": ["main"]}


def case(module, args, given="", cleanup="", **expected):
    return Case(module, args, given, {}, cleanup=CLEANUP + cleanup, **expected)


def with_key(script):
    return f"echo '{{key}}' > key.asc; {script}"


CASES = {
    "a key from a URL": case(
        "apt_key", {"url": "{repository}/signed/key.asc"}, LISTED, then=USABLE, prints="lab-extra\n"
    ),
    "a binary key into an armoured keyring": case(
        "apt_key",
        {
            "url": "{repository}/signed/key.gpg",
            "id": "0x{fingerprint}",
            "keyring": "/etc/apt/trusted.gpg.d/lab.asc",
        },
        LISTED,
        then=USABLE,
        prints="lab-extra\n",
    ),
    "a key that another keyring has": case("apt_key", {"data": "{key}"}, with_key(KEY), changed=False),
    "a key with another id": case(
        "apt_key",
        {"data": "{key}", "id": "0123456789ABCDEF"},
        fails="is {fingerprint}, not 0123",
        then="! ls /etc/apt/trusted.gpg",
    ),
    "not a key": case("apt_key", {"file": "/etc/passwd"}, fails="does not hold an OpenPGP"),
    "removes a key": case(
        "apt_key", {"id": "{fingerprint}", "state": "absent"}, with_key(KEY), then="! ls /etc/apt/*/lab.asc"
    ),
    "adds a source and refreshes": case(
        "apt_repository",
        {"repo": SOURCE, "filename": "lab"},
        with_key(KEY),
        diff=f"+{SOURCE}",
        returns={"sources_added": [LIST]},
        then="apt-cache pkgnames lab-extra",
        prints="lab-extra\n",
    ),
    "a source that cannot be refreshed is taken back": case(
        "apt_repository",
        {"repo": SOURCE, "update_cache_retries": 1},
        fails="NO_PUBKEY",
        then="ls /etc/apt/sources.list.d",
        prints="",
    ),
    "uncomments a source": case(
        "apt_repository",
        {"repo": SOURCE.replace(" ", "  "), "update_cache": False},
        f"printf '# ours\\n# {SOURCE} # why\\n' > {LIST}",
        then="cat /etc/apt/sources.list.d/*",
        prints=f"# ours\n{SOURCE} # why\n",
    ),
    "removes a source": case(
        "apt_repository", {"repo": SOURCE, "state": "absent"}, LISTED, then=f"! ls {LIST}"
    ),
    "not a source": case("apt_repository", {"repo": "stable main"}, fails="is not an apt source"),
    "deb822 with a key's URL": case(
        "deb822_repository",
        DEB822 | {"signed_by": "{repository}/signed/key.gpg"},
        diff="+Signed-By: /etc/apt/keyrings/the-lab.gpg",
        then=USABLE,
        prints="lab-extra\n",
    ),
    "deb822 with the key in it": case(
        "deb822_repository", DEB822 | {"signed_by": "{key}"}, then=USABLE, prints="lab-extra\n"
    ),
    "deb822 absent": case(
        "deb822_repository",
        {"name": "lab", "state": "absent"},
        "touch /etc/apt/sources.list.d/lab.sources /etc/apt/keyrings/lab.asc",
        then="find /etc/apt -name 'lab.*'",
        prints="",
    ),
    "holds": case(
        "dpkg_selections",
        {"name": "lab-hello", "selection": "hold"},
        deb("lab-hello_1.0"),
        RESET_DEBS,
        returns={"before": "install", "after": "hold"},
        then="apt-mark showhold",
        prints="lab-hello\n",
    ),
    "holds only what is there": case(
        "dpkg_selections", "name=lab-helo selection=hold", fails="knows no package `lab-helo`"
    ),
    "answers": case(
        "debconf",
        QUESTION | {"vtype": "boolean", "value": True},
        diff="+lab-hello/tone: true",
        then="debconf-show lab-hello",
        prints="* lab-hello/tone: true\n",
    ),
    "choices in any order": case(
        "debconf", QUESTION | {"vtype": "multiselect", "value": ["loud", "warm"]}, ASKED, changed=False
    ),
    "a password is set once, unseen": case(
        "debconf",
        QUESTION | {"vtype": "password", "value": "s3cret"},
        returns={"current": {"lab-hello/tone": "(new password omitted)"}},
        then="echo GET lab-hello/tone | debconf-communicate",
        prints="0 s3cret\n",
    ),
}


@cases(CASES)
def test_debian_sources(case, on_node, lab):
    in_lab(case, lab).run(on_node("debian"))


def test_a_ppa_is_predicted_without_asking_launchpad(on_node):
    node = on_node("debian")
    node.begin({})
    outcome = node.task({"apt_repository": {"repo": "ppa:team/tools", "codename": "noble"}}, check=True)
    assert outcome.status is Status.CHANGED
    assert outcome.values["sources_added"] == ["/etc/apt/sources.list.d/ppa_team_tools_noble.list"]
    assert "+deb https://ppa.launchpadcontent.net/team/tools/ubuntu noble main" in diff_text(outcome)
