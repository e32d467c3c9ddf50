"""`pamd`, `kernel_blacklist` and `openssh_keypair`."""

from tests.modules.harness import Case, cases

UNIX = "auth\t[success=1  default=ignore] pam_unix.so nullok # why\n"
KEY = "ssh-keygen -q -t ed25519 -C old -f key -N"


def pam(args, text, prints=None, **expected):
    rule = {"type": "auth", "control": "[success=1 default=ignore]", "module_path": "pam_unix.so"}
    args = {"path": "{dir}", "name": "f"} | rule | args
    return Case("pamd", args, f"printf '{text}' > f", then="cat f", prints=prints, **expected)


def blacklist(state, text, prints, **expected):
    args = {"name": "dccp", "state": state, "blacklist_file": "{dir}/f"}
    return Case("kernel_blacklist", args, f"printf '{text}' > f", then="cat f", prints=prints, **expected)


def key_pair(args, given="", prints=None, **expected):
    then = "stat -c %a key; cut -d' ' -f1,3- key.pub"
    args = {"path": "{dir}/key", "type": "ed25519"} | args
    return Case("openssh_keypair", args, given, then=then, prints=prints, **expected)


CASES = {
    "changes one rule and keeps the comments": pam(
        {"state": "args_present", "module_arguments": "retry = 3"},
        f"#{UNIX}{UNIX}auth\trequired\tpam_unix.so",
        f"#{UNIX}auth       [success=1 default=ignore] pam_unix.so nullok retry=3 # why\n"
        "auth\trequired\tpam_unix.so",
        returns={"change_count": 1},
    ),
    "removes the whole of a continued rule": pam(
        {"state": "absent"}, "auth [success=1 default=ignore] \\\\\n pam_unix.so\n# end\n", "# end\n"
    ),
    "adds a rule after an unfinished line": pam(
        {"state": "after", "new_type": "auth", "new_control": "requisite", "new_module_path": "pam_deny.so"},
        UNIX.rstrip(),
        f"{UNIX}auth       requisite pam_deny.so\n",
    ),
    "refuses a control that would lock everyone out": pam(
        {"new_control": "require"}, UNIX, UNIX, fails="no control 'require'"
    ),
    "blacklists": blacklist("present", "blacklist dccp_ipv4", "blacklist dccp_ipv4\nblacklist dccp\n"),
    "allows again": blacklist("absent", "# mine\n blacklist  dccp\n", "# mine\n", diff="- blacklist  dccp"),
    "makes a key pair": key_pair({"comment": "a b"}, prints="600\nssh-ed25519 a b\n", returns={"size": 256}),
    "restores a public key": key_pair({}, f"{KEY} ''; rm key.pub", "600\nssh-ed25519 old\n"),
    "closes an open key": key_pair({"mode": "0600"}, f"{KEY} ''; chmod 644 key", "600\nssh-ed25519 old\n"),
    "keeps a locked key": key_pair({}, f"{KEY} secret", "600\nssh-ed25519 old\n", fails="has a passphrase"),
    "keeps another kind of key": key_pair(
        {"type": "rsa", "regenerate": "fail"}, f"{KEY} ''", "600\nssh-ed25519 old\n", fails="not rsa"
    ),
    "never replaces a key when told so": key_pair(
        {"type": "rsa", "regenerate": "never"}, f"{KEY} ''", changed=False, returns={"type": "ed25519"}
    ),
    "removes a key pair": Case(
        "openssh_keypair", {"path": "{dir}/key", "state": "absent"}, f"{KEY} ''", then="ls", prints=""
    ),
}


@cases(CASES)
def test_hardening(case, local):
    case.run(local)
