"""What `firewalld` asks of a stand-in for its programs. tests/cluster/test_firewalls.py has the real ones."""

from tests.modules.harness import Case, cases

STAND_IN = """#!/bin/sh
cd "$(dirname "$0")"
for option; do :; done
case $1 in --permanent) file=permanent;; *) file=running;; esac
case $0 in *offline*) file=permanent;; esac
case $option in
    --state) [ -e running ] || exit 252;;
    --get-zones) cat zones;;
    --new-zone=*) echo "${option#*=}" >> zones;;
    --delete-zone=*) sed -i "/^${option#*=}$/d" zones;;
    --query-*) grep -qx "${option#*=}" $file && echo yes || echo no;;
    --add-*) echo "${option#*=}" >> $file;;
    *) exit 2;;
esac
"""
INSTALL = f"cat > firewall-cmd <<'END'\n{STAND_IN}END\n"
INSTALL += (
    "chmod +x firewall-cmd; ln -s firewall-cmd firewall-offline-cmd; touch permanent; echo pods > zones"
)
PORT = {"port": "80/tcp", "state": "enabled"}
BOTH = {"permanent": True, "immediate": True}


def firewalld(args, given="touch running", **expected):
    keywords = {"environment": {"PATH": "{dir}:/usr/bin:/bin"}}
    return Case("firewalld", args, f"{INSTALL}; {given}", keywords=keywords, undoable=False, **expected)


CASES = {
    "names the configuration that changed": firewalld(
        PORT | BOTH,
        "echo 80/tcp > running",
        returns={"msg": "port 80/tcp is now enabled in the permanent configuration"},
        then="cat running permanent",
        prints="80/tcp\n80/tcp\n",
    ),
    "both have it": firewalld(
        PORT | BOTH,
        "echo 80/tcp | tee running permanent",
        changed=False,
        returns={"msg": "port 80/tcp is already enabled in the running and the permanent configuration"},
    ),
    "removes a zone": firewalld(
        {"zone": "pods", "state": "absent", "permanent": True}, then="cat zones", prints=""
    ),
    "`disabled` with no setting leaves the zone": firewalld(
        {"zone": "pods", "port": "{{ omit }}", "state": "disabled", "permanent": True},
        changed=False,
        then="cat zones",
        prints="pods\n",
    ),
    "`offline` lifts `immediate` for a zone too": firewalld(
        {"zone": "new", "state": "present", "offline": True} | BOTH,
        ":",
        then="cat zones",
        prints="pods\nnew\n",
    ),
    "a zone in the running configuration": firewalld(
        {"zone": "new", "state": "present"}, fails="only in the permanent configuration"
    ),
    "firewalld is stopped": firewalld(PORT, ":", fails="firewalld is stopped"),
    "a zone's state for a port": firewalld(PORT | {"state": "absent"}, fails="not for its `port`"),
    "no protocol": firewalld(PORT | {"port": 80}, fails="names no protocol"),
    "half a forwarding": firewalld(
        {"port_forward": [{"port": 80, "proto": "tcp"}], "state": "enabled"}, fails="lacks `toport`"
    ),
}


@cases(CASES)
def test_firewalld(case, local):
    case.run(local)
