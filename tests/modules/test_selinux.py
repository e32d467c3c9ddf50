"""The SELinux modules: on a real policy store with no Python beside it, and on the enforcing node."""

from dataclasses import replace
from pathlib import Path

import pytest

from runner.model.events import Status
from tests.modules.harness import Case, cases

STORE = "/var/lib/selinux/small/active"
INSTALLED = "/etc/selinux/small"
FRESH = f"cp -a /var/tmp/small.store {STORE}.new; rm -r {STORE} {INSTALLED}; mv {STORE}.new {STORE}; "
FRESH += f"cp -a /var/tmp/small.installed {INSTALLED}"
BUILT = f"checkpolicy -M -b -F -o built {INSTALLED}/policy/policy.* > /dev/null; cat built; rm built"


def stored(module, args, given, then, **expected):
    args = {"ignore_selinux_state": True} | args
    return Case(module, args, f"{FRESH}; {given}", then=then, **expected)


def local_lines(file, *lines):
    return f"printf '%s\\n' {' '.join(map(repr, lines))} > {STORE}/{file}; semodule -nB"


def port(args, given="", **expected):
    then = f"({BUILT}) | awk -F'[ :]' '/^portcon/ && !seen[$3]++ {{ print $2, $3, $6 }}' | sort"
    return stored("community.general.seport", {"proto": "tcp"} | args, given, then, **expected)


def context(args, *paths, given="", **expected):
    then = f"for path in {' '.join(paths)}; do matchpathcon -n -m file $path; done"
    return stored("community.general.sefcontext", args, given, then, **expected)


def boolean(args, given="", **expected):
    args = {"persistent": True} | args
    return stored("ansible.posix.seboolean", args, given, f"({BUILT}) | grep ^bool", **expected)


def mode(args, config, **expected):
    args = {"configfile": "{dir}/config"} | args
    return Case("ansible.posix.selinux", args, f"printf '{config}' > config", then="cat config", **expected)


WEB = "tcp 80 http_port_t\ntcp 8000-8009 http_port_t\n"
SSH_PORTS = local_lines("ports.local", "portcon tcp 2200 - 2209 system_u:object_r:ssh_port_t:s0")
DATA = local_lines("file_contexts.local", "/data(/.*)?    system_u:object_r:data_t:s0:c0")
SUBSTITUTE = f"echo '/srv/etc /etc' > {INSTALLED}/contexts/files/file_contexts.subs"

CASES = {
    "labels ports and a range": port(
        {"ports": "2222, 2300-2310", "setype": "ssh_port_t"},
        prints=f"tcp 2222 ssh_port_t\ntcp 2300-2310 ssh_port_t\n{WEB}",
        returns={"proto": "tcp", "setype": "ssh_port_t", "state": "present"},
        diff="+portcon tcp 2222 system_u:object_r:ssh_port_t:s0",
    ),
    "overrides the policy's port": port(
        {"ports": 80, "setype": "ssh_port_t"}, prints="tcp 80 ssh_port_t\ntcp 8000-8009 http_port_t\n"
    ),
    "the policy has the ports": port({"ports": [80, "8000-8009"], "setype": "http_port_t"}, changed=False),
    "removes a range": port(
        {"ports": "2200-2209", "setype": "ssh_port_t", "state": "absent"}, SSH_PORTS, prints=WEB
    ),
    "leaves the ports of another type": port(
        {"ports": "2200-2209", "setype": "http_port_t", "state": "absent"}, SSH_PORTS, changed=False
    ),
    "finishes a build that was cut short": port(
        {"ports": 22, "setype": "ssh_port_t"},
        f"echo portcon tcp 22 system_u:object_r:ssh_port_t:s0 > {STORE}/ports.local",
        prints=f"tcp 22 ssh_port_t\n{WEB}",
    ),
    "the policy's port stays": port(
        {"ports": 80, "setype": "http_port_t", "state": "absent"}, fails="policy itself gives 80/tcp"
    ),
    "a file's type for a port": port({"ports": 22, "setype": "etc_t"}, fails="no port type `etc_t`"),
    "no port": port({"ports": "22/tcp", "setype": "ssh_port_t"}, fails="no port or range"),
    "SELinux is disabled": port(
        {"ports": 22, "setype": "ssh_port_t", "ignore_selinux_state": False}, fails="SELinux is disabled"
    ),
    "labels a tree, by an alias": context(
        {"target": "/data(/.*)?", "setype": "old_data_t"},
        "/data/a",
        prints="system_u:object_r:old_data_t:s0\n",
        returns={"seuser": "system_u", "serange": "s0", "ftype": "a"},
    ),
    "labels only folders": context(
        {"target": "/etc/a", "setype": "data_t", "ftype": "d"},
        "/etc/a",
        prints="system_u:object_r:etc_t:s0\n",
    ),
    "a new type keeps the level": context(
        {"path": "/data(/.*)?", "setype": "etc_t"},
        "/data",
        given=DATA,
        prints="system_u:object_r:etc_t:s0:c0\n",
    ),
    "the policy has the rule": context({"target": "/etc(/.*)?", "setype": "etc_t"}, changed=False),
    "removes a rule": context(
        {"target": "/data(/.*)?", "state": "absent"}, "/data", given=DATA, prints="<<none>>\n"
    ),
    "substitutes a path": context(
        {"target": "/srv/etc", "equal": "/etc"}, "/srv/etc/a", prints="system_u:object_r:etc_t:s0\n"
    ),
    "removes a substitution": context(
        {"target": "/srv/etc", "state": "absent"}, "/srv/etc/a", given=SUBSTITUTE, prints="<<none>>\n"
    ),
    "a rule that could never apply": context(
        {"target": "/srv/etc/a", "setype": "data_t"}, given=SUBSTITUTE, fails="would never apply"
    ),
    "a failed build leaves the old rules": replace(
        context({"target": "/a(", "setype": "data_t"}, given=DATA, fails="semodule"),
        then=f"cd {STORE}; grep -c '^/' file_contexts.local; test ! file_contexts.local -nt commit_num",
        prints="1\n",
    ),
    "stores a boolean": boolean(
        {"name": "may_share", "state": True}, prints="bool may_log true;\nbool may_share true;\n"
    ),
    "the policy has the value": boolean({"name": "may_log", "state": True}, changed=False),
    "a mistyped boolean": boolean(
        {"name": "may_shar", "state": True}, fails="no boolean `may_shar`.*may_share"
    ),
    "enabling takes a reboot": mode(
        {"state": "permissive", "policy": "small"},
        "# SELINUX= is the mode\\nSELINUX=disabled",
        prints="# SELINUX= is the mode\nSELINUX=permissive\nSELINUXTYPE=small\n",
        returns={
            "reboot_required": True,
            "policy": "small",
            "msg": "the policy at boot is now small (it was not set), "
            "the mode at boot is now permissive (it was disabled)",
        },
    ),
    "disabled already": mode(
        {"state": "disabled"},
        "SELINUX=disabled\\r\\nSELINUXTYPE=small\\r\\n",
        changed=False,
        returns={"reboot_required": False, "policy": "small"},
    ),
    "a policy that is not installed": mode(
        {"state": "enforcing", "policy": "mls"}, "SELINUX=disabled", fails="no policy `mls`"
    ),
}


@pytest.fixture(scope="module")
def small_policy(scratch_nodes):
    node = scratch_nodes("debian")
    node.sh("apt-get update -qq && apt-get install -yqq --no-install-recommends policycoreutils checkpolicy")
    node.sh("cat > /var/tmp/base.cil", input=Path(__file__).with_name("small_policy.cil").read_text())
    node.sh(
        "set -e; echo SELINUXTYPE=small > /etc/selinux/config; mkdir -p /var/lib/selinux;"
        f"semodule -n -i /var/tmp/base.cil; cp -a {STORE} /var/tmp/small.store;"
        f"cp -a {INSTALLED} /var/tmp/small.installed"
    )


@cases(CASES)
def test_with_a_policy_store(case, on_node, small_policy):
    case.run(on_node("debian"))


def types(target, *paths):
    return [label.split(":")[2] for label in target.sh(f"stat -c %C {' '.join(paths)}").split()]


def test_what_is_created_replaced_and_put_back_has_its_label(on_vm):
    on_vm.begin()
    on_vm.sh(
        "cd /etc; mkdir gone custom; touch gone/f kept; ln -s /usr/bin/true exports;"
        "chcon -t bin_t gone custom kept; chcon -t var_t gone/f"
    )
    old = "/etc/gone", "/etc/gone/f", "/etc/kept", "/etc/exports"
    expected = {
        "/etc/firewalld": ({"file": {"state": "directory"}}, "firewalld_etc_rw_t"),
        "/etc/custom/sub": ({"file": {"state": "directory"}}, "bin_t"),
        "/etc/sudoers": ({"file": {"state": "touch", "setype": "var_t"}}, "var_t"),
        "/etc/crontab": ({"copy": {"content": "new"}}, "system_cron_spool_t"),
        "/etc/exports": ({"copy": {"content": "in the place of a link"}}, "exports_t"),
        "/etc/kept": ({"copy": {"content": "replaced"}}, "bin_t"),
    }
    try:
        on_vm.remember()
        tasks = [
            {module: args | {"dest": path}}
            for path, (task, _) in expected.items()
            for module, args in task.items()
        ]
        outcomes = on_vm.tasks([*tasks, {"file": {"path": "/etc/gone", "state": "absent"}}])
        assert {outcome.status for outcome in outcomes} == {Status.CHANGED}, outcomes
        assert types(on_vm, *expected) == [wanted for _, wanted in expected.values()]
        assert on_vm.undo() == ([], [])
        assert types(on_vm, *old) == ["bin_t", "var_t", "bin_t", "etc_t"]
    finally:
        on_vm.sh("cd /etc; rm -rf gone custom kept exports")


def test_the_running_mode_and_booleans_are_switched(on_vm):
    def mode_task(state):
        return {"selinux": {"state": state, "policy": "default"}}

    on_vm.begin()
    switch = {"seboolean": {"name": "allow_ptrace", "state": True}}
    try:
        outcomes = on_vm.tasks([mode_task("permissive"), switch, switch])
        assert [outcome.status for outcome in outcomes] == [Status.CHANGED, Status.CHANGED, Status.OK]
        assert on_vm.sh("getenforce; getsebool allow_ptrace") == "Permissive\nallow_ptrace --> on\n"
        back = on_vm.task(mode_task("enforcing"))
        assert (back.status, back.values["reboot_required"]) == (Status.CHANGED, False), back
        assert on_vm.sh("getenforce; grep ^SELINUX= /etc/selinux/config") == "Enforcing\nSELINUX=enforcing\n"
    finally:
        on_vm.sh("setenforce 1; setsebool allow_ptrace off")
