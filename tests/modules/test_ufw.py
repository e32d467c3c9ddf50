import pytest

from runner.agent.modules.ufw import admits_kubelet
from tests.modules.harness import Case, cases

INSTALL = "command -v ufw || { apt-get update -qq; DEBIAN_FRONTEND=noninteractive apt-get install -yqq ufw; }"
# A reset aborts if there is a backup from the same second.
RESET = "rm -f /etc/ufw/*.rules.[0-9]*; ufw -f reset"


def ufw(args, given="", prints=None, **expected):
    then = "ufw status | head -n 1; ufw show added | tail -n +2"
    return Case("ufw", args, f"{INSTALL}; {given}", then=then, prints=prints, cleanup=RESET, **expected)


CASES = {
    "inserts a rule": ufw(
        {"rule": "allow", "port": "2379:2381", "proto": "tcp", "insert": 1, "comment": "for etcd"},
        "ufw deny 23",
        "Status: inactive\nufw allow 2379:2381/tcp comment 'for etcd'\nufw deny 23\n",
        diff="ufw insert 1 allow from any to any port 2379:2381",
    ),
    "deletes a rule": ufw(
        {"rule": "allow", "src": "10.42.0.0/16", "delete": True},
        "ufw allow from 10.42.0.0/16",
        "Status: inactive\n(None)\n",
    ),
    "resets several times in a row": ufw(
        {"state": "reset"},
        "ufw allow 22",
        "Status: inactive\n(None)\n",
        keywords={"loop": [1, 2, 3]},
        changes_again=True,
    ),
    "does not lock kplay out": ufw(
        {"state": "enabled"}, "ufw allow 22", "Status: inactive\nufw allow 22\n", fails="port 10250"
    ),
}


@cases(CASES)
def test_ufw(case, on_node):
    case.run(on_node("debian"))


@pytest.mark.parametrize(
    ("rules", "policy", "admitted"),
    [
        ([], "ACCEPT", True),
        (["allow tcp 80,10000:11000 0.0.0.0/0 any 0.0.0.0/0 in comment=6f"], "DROP", True),
        (["allow any any 0.0.0.0/0 any 10.0.0.0/8 in_eth0"], "DROP", True),
        (["allow any any 0.0.0.0/0 any 0.0.0.0/0 in_lo"], "DROP", False),
        (["allow udp 10250 0.0.0.0/0 any 0.0.0.0/0 in"], "DROP", False),
        (["allow tcp 10250 0.0.0.0/0 any 0.0.0.0/0 out"], "DROP", False),
        (["route:allow any any 0.0.0.0/0 any 0.0.0.0/0 in"], "DROP", False),
        (["deny tcp 10250 0.0.0.0/0 any 0.0.0.0/0 in"], "ACCEPT", False),
    ],
)
def test_whether_the_kubelet_can_be_reached(rules, policy, admitted):
    assert admits_kubelet(rules, policy) is admitted
