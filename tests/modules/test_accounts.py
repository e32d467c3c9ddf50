import pytest

from tests.modules.harness import Case, cases

CLEANUP = (
    "userdel -rf ann; for name in ann one two; do groupdel $name; done; rm -f /var/spool/cron/crontabs/*"
)
ANN = "groupadd -g 3001 one; groupadd -g 3002 two; useradd -m -u 3000 -G one ann;"
HASH = "$6$salt$hash"
SHADOW = "getent shadow ann | cut -d: -f2,4-8"
KEYS = "/home/ann/.ssh/authorized_keys"


def account(module, args, given="", **expected):
    return Case(module, args, given, cleanup=f"({CLEANUP}) 2>/dev/null || true", **expected)


def user(args, given=ANN, **expected):
    return account("user", {"name": "ann"} | args, given, **expected)


def key(args, lines, **expected):
    given = f"{ANN} mkdir /home/ann/.ssh; printf '{lines}' > {KEYS}"
    return account("authorized_key", {"user": "ann"} | args, given, then=f"cat {KEYS}", **expected)


def cron(args, table, **expected):
    return account("cron", args, f"printf '{table}' | crontab -", then="crontab -l", **expected)


CASES = {
    "adds a group": account(
        "group",
        {"name": "one", "gid": 3005},
        then="getent group one",
        prints="one:x:3005:\n",
        diff="+gid: 3005",
    ),
    "renumbers a group": account("group", {"name": "two", "gid": 3009}, ANN, returns={"gid": 3009}),
    "removes a group": account("group", {"name": "two", "state": "absent"}, ANN, then="! getent group two"),
    "adds a user": user(
        {
            "uid": 3000,
            "group": "one",
            "comment": "Ann",
            "home": "{dir}/a/b",
            "password": HASH,
            "expires": 864000,
        },
        "groupadd -g 3001 one",
        then=f"getent passwd ann; {SHADOW}; stat -c %U a/b/.profile",
        prints=f"ann:x:3000:3001:Ann:{{dir}}/a/b:/bin/sh\n{HASH}:0:99999:7::10\nann\n",
        returns={"uid": 3000, "group": 3001, "password": "NOT_LOGGING_PASSWORD"},
    ),
    "replaces groups": user({"groups": "two"}, then="id -Gn ann", prints="ann two\n", diff="+groups: two"),
    "appends groups": user({"groups": [3002], "append": True}, then="id -Gn ann", prints="ann one two\n"),
    "clears groups": user({"groups": ""}, then="id -Gn ann", prints="ann\n"),
    "an unknown group": user({"groups": "three"}, fails="group `three` does not exist"),
    "sets a locked password": user(
        {"password": HASH, "password_lock": True, "password_expire_max": 9},
        then=SHADOW,
        prints=f"!{HASH}:0:9:7::\n",
        diff="+password: (a new one)",
    ),
    "keeps a password": user({"password": HASH, "update_password": "on_create"}, changed=False, then=SHADOW),
    "never unlocks to no password": user({"password_lock": False}, changed=False, then=SHADOW),
    "a password of two lines": user({"password": "x\nroot:y"}, fails="line break"),
    "moves a home": user({"home": "{dir}/new", "move_home": True}, then="ls new/.profile && ! ls /home/ann"),
    "restores a home": user(
        {}, f"{ANN} rm -r /home/ann", then="stat -c %U /home/ann/.profile", prints="ann\n"
    ),
    "makes a key with a passphrase": user(
        {"generate_ssh_key": True, "ssh_key_type": "ed25519", "ssh_key_passphrase": "open sesame"},
        then="cd /home/ann/.ssh && ssh-keygen -yP 'open sesame' -f id_ed25519 | cmp - id_ed25519.pub"
        " && ! ssh-keygen -yP '' -f id_ed25519 2>/dev/null && stat -c '%U %a' . id_ed25519",
        prints="ann 700\nann 600\n",
    ),
    "removes a user": user({"state": "absent", "remove": True}, then="! id ann && ! ls /home/ann"),
    "adds a first key": account(
        "authorized_key",
        {"user": "ann", "key": "ssh-ed25519 AAAA ann\r\n"},
        ANN,
        then=f"cat {KEYS}; stat -c '%U %a' /home/ann/.ssh {KEYS}",
        prints="ssh-ed25519 AAAA ann\nann 700\nann 600\n",
    ),
    "changes a key's options": key(
        {"key": "ssh-rsa AAAA a", "key_options": 'command="x y"'},
        "ssh-rsa AAAA a\\n# note",
        prints='# note\ncommand="x y" ssh-rsa AAAA a\n',
    ),
    "options in another order": key(
        {"key": 'no-pty,from="a,b" ssh-rsa AAAA'}, 'from="a,b",no-pty ssh-rsa AAAA\\n', changed=False
    ),
    "exclusive": key(
        {"key": "ssh-rsa AAAA a", "exclusive": True},
        "ssh-rsa BBBB\\nssh-rsa AAAA a\\n",
        prints="ssh-rsa AAAA a\n",
    ),
    "removes a key": key({"key": "ssh-rsa AAAA", "state": "absent"}, "no-pty ssh-rsa AAAA a\\n", prints=""),
    "not a key": key({"key": "ann.pub"}, "", fails="not an SSH public key"),
    "a link to another's folder": account(
        "authorized_key",
        {"user": "ann", "key": "ssh-rsa AAAA"},
        f"{ANN} mkdir other; ln -s {{dir}}/other /home/ann/.ssh; chown -h ann /home/ann/.ssh",
        fails="which ann does not own",
        then="ls other",
        prints="",
    ),
    "getent": account(
        "getent",
        {"database": "group", "key": "one"},
        ANN,
        changed=False,
        returns={"ansible_facts": {"getent_group": {"one": ["x", "3001", "ann"]}}},
    ),
    "getent finds nothing": account(
        "getent", {"database": "passwd", "key": "ann"}, fails="could not be found"
    ),
    "replaces a job": cron(
        {"name": "a", "job": "new", "hour": 2},
        "#Ansible: a\\n* * * * * old\\n@daily other\\n",
        prints="#Ansible: a\n* 2 * * * new\n@daily other\n",
        diff="+* 2 * * * new",
    ),
    "adopts a job": cron(
        {"name": "a", "job": "x", "special_time": "daily"}, "@daily x\\n", prints="#Ansible: a\n@daily x\n"
    ),
    "removes a job": cron(
        {"name": "a", "state": "absent"}, "#Ansible: a\\n@daily x\\nA=1\\n", prints="A=1\n"
    ),
    "places a variable": cron(
        {"name": "B", "value": "2", "env": True, "insertafter": "A"},
        "A=1\\nC=3\\n",
        prints='A=1\nB="2"\nC=3\n',
    ),
    "a job of two lines": cron({"name": "a", "job": "x\ny"}, "", fails="single line"),
    "another user's first job": account(
        "cron",
        {"name": "a", "job": "x", "user": "ann", "disabled": True},
        ANN,
        then="crontab -u ann -l",
        prints="#Ansible: a\n#* * * * * x\n",
    ),
    "empties a cron file": account(
        "cron",
        {"name": "a", "cron_file": "{dir}/f", "state": "absent"},
        "printf '#Ansible: a\\n@daily root x\\n' > f",
        then="ls",
        prints="",
    ),
}


@pytest.fixture(scope="module", autouse=True)
def tools(scratch_nodes):
    scratch_nodes("debian").sh("apt-get update -qq && apt-get install -yqq cron openssh-client")


@cases(CASES)
def test_accounts(case, on_node):
    case.run(on_node("debian"))
