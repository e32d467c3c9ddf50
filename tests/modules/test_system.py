import pytest

from runner.agent.context import Context
from runner.agent.dispatch import run_module
from runner.agent.modules.alternatives import Choice, LinkGroup
from tests.modules.harness import Case, cases

KEY, LIVE = "net.ipv4.tcp_fin_timeout", "/proc/sys/net/ipv4/tcp_fin_timeout"  # Each node has its own.
TMPFS = {"src": "none", "fstype": "tmpfs"}
MOUNTED = "mkdir m; mount -t tmpfs -o size=1m none m; echo 'none {dir}/m tmpfs size=1m 0 0' > fstab"
TOOL = "update-alternatives --quiet --install /usr/bin/tool tool"
ZONE = (
    "mkdir -p /usr/share/zoneinfo/Lab; cp -P /etc/localtime old || true; cp /etc/timezone old-name || true;"
    r"{ printf TZif; head -c 35 /dev/zero; printf '\1\0\0\0\4\0\0\0\0\0\0LAB\0'; }"
    " > /usr/share/zoneinfo/Lab/Zero"
)
NO_ZONE = """
    rm -rf /usr/share/zoneinfo/Lab /etc/localtime; mv old /etc/localtime || true
    mv old-name /etc/timezone || true
    systemctl stop systemd-timedated; systemctl unmask --runtime systemd-timedated
"""


def limit(args, line, prints=None, **expected):
    args = {"dest": "{dir}/f", "domain": "*", "limit_type": "soft", "limit_item": "nofile"} | args
    return Case("pam_limits", args, f"printf '{line}' > f", then="cat f", prints=prints, **expected)


def sysctl(args, text, prints=None, **expected):
    args = {"name": KEY, "sysctl_file": "{dir}/f"} | args
    given = f"echo 60 > {LIVE}; printf '{text}' > f"
    return Case("sysctl", args, given, then=f"cat f {LIVE}", prints=prints, **expected)


def mount(args, given="", prints=None, **expected):
    args = {"path": "{dir}/m", "fstab": "{dir}/fstab"} | args
    then = "cat fstab; ls -d m; findmnt -rno SIZE {dir}/m"
    cleanup = "umount {dir}/m || true"
    return Case(
        "mount", args, given, then=f"({then}) 2>/dev/null || true", prints=prints, cleanup=cleanup, **expected
    )


def alternative(args, prints=None, given="", **expected):
    return Case(
        "alternatives",
        {"name": "tool"} | args,
        f"{TOOL} /bin/true 10; {given}",
        then="readlink /etc/alternatives/tool",
        prints=prints,
        cleanup="update-alternatives --quiet --remove-all tool",
        **expected,
    )


def zone(given=""):
    return Case(
        "timezone", {"name": "Lab/Zero"}, given + ZONE, then="date +%Z", prints="LAB\n", cleanup=NO_ZONE,
        diff="+name: Lab/Zero",
    )  # fmt: skip


def modprobe(args, given="", **expected):
    files = "/etc/modules-load.d/dummy.conf /etc/modprobe.d/dummy.conf"
    then = f"cat /sys/module/dummy/initstate {files} 2>/dev/null || true"
    return Case("modprobe", args, given, then=then, cleanup=f"rmmod dummy || true; rm -f {files}", **expected)


LOCAL = {
    "adds a limit": limit({"value": 9, "comment": "why"}, "# last", "# last\n*\tsoft\tnofile\t9\t#why\n"),
    "changes a limit": limit({"value": 9}, "* soft nofile 5 # old\\n", "*\tsoft\tnofile\t9\t# old\n"),
    "keeps a higher limit": limit({"value": 9, "use_max": True}, "* soft nofile unlimited\\n", changed=False),
    "takes a lower limit": limit(
        {"value": 9, "use_min": True}, "* soft nofile -1\\n", "*\tsoft\tnofile\t9\n"
    ),
    "a bad limit": limit({"value": "many"}, "", fails="must be `unlimited` or a number"),
    "removes a sysctl that has an empty value": Case(
        "sysctl",
        {"name": KEY, "state": "absent", "sysctl_file": "{dir}/f", "reload": False},
        given=f"echo '{KEY} =' > f",
        then="cat f",
        prints="",
    ),
}

ON_NODE = {
    "sets a sysctl": sysctl(
        {"value": 30}, f"# a\\n{KEY} = 5\\n{KEY}=6", f"# a\n{KEY}=30\n30\n", diff=f"+{KEY}=30"
    ),
    "mends a drifted sysctl": sysctl({"value": 30}, f"{KEY} = 30\\n", f"{KEY} = 30\n30\n"),
    "writes only the file": sysctl({"value": True, "reload": False}, "", f"{KEY}=1\n60\n"),
    "removes a sysctl": sysctl({"state": "absent"}, f"{KEY}=5\\n", "60\n"),
    "a refused value is not kept": sysctl({"value": "soon"}, "", "60\n", fails="kernel refused"),
    "an unknown key is not kept": sysctl({"name": "net.no", "value": 1}, "", "60\n", fails="no sysctl key"),
    "ignoreerrors": sysctl({"name": "net.no", "value": 1, "ignoreerrors": True}, "", "net.no=1\n60\n"),
    "mounts": mount(
        TMPFS | {"state": "mounted", "opts": "size=1m"},
        "",
        "none {dir}/m tmpfs size=1m 0 0\nm\n1M\n",
        undoable=False,
    ),
    "remounts for new options": mount(
        TMPFS | {"state": "mounted", "opts": "size=2m"}, MOUNTED, "none {dir}/m tmpfs size=2m 0 0\nm\n2M\n"
    ),
    "bad options change nothing": mount(
        TMPFS | {"state": "mounted", "opts": "bad"},
        MOUNTED,
        "none {dir}/m tmpfs size=1m 0 0\nm\n1M\n",
        fails="cannot mount",
    ),
    "a failed mount leaves nothing": mount(
        {"state": "mounted", "src": "/dev/no", "fstype": "ext4"}, prints="", fails="cannot mount"
    ),
    "escapes fstab": mount(
        TMPFS | {"state": "present", "path": "/a b", "boot": False},
        "",
        "none /a\\040b tmpfs defaults,noauto 0 0\n",
    ),
    "removes one swap area": mount(
        {"state": "absent", "path": "none", "src": "/a"},
        "printf '/a none swap sw\\n/b none swap sw\\n' > fstab",
        "/b none swap sw\n",
    ),
    "removes a mount": mount({"state": "absent"}, MOUNTED, "", undoable=False),
    "removes a mount point": mount({"state": "absent"}, f"{MOUNTED}\numount m", ""),
    "unmounts": mount({"state": "unmounted"}, MOUNTED, "none {dir}/m tmpfs size=1m 0 0\nm\n", undoable=False),
    "ephemeral over another source": mount(
        TMPFS | {"state": "ephemeral", "src": "x"}, MOUNTED, fails="already has"
    ),
    "selects an alternative": alternative({"path": "/bin/false", "priority": 1}, "/bin/false\n"),
    "only installs an alternative": alternative(
        {"path": "/bin/false", "priority": 1, "state": "present"}, "/bin/true\n"
    ),
    "back to automatic": alternative(
        {"path": "/bin/true", "state": "auto"},
        "/bin/true\n",
        f"{TOOL} /bin/false 1; update-alternatives --set tool /bin/false",
    ),
    "removes an alternative": alternative(
        {"path": "/bin/true", "state": "absent"}, "/bin/false\n", f"{TOOL} /bin/false 1"
    ),
    "renames the host": Case(
        "hostname",
        {"name": "new.example"},
        "uname -n > old",
        then="uname -n; cat /etc/hostname",
        prints="new.example\nnew.example\n",
        cleanup="cat old > /etc/hostname; cat old > /proc/sys/kernel/hostname || hostname -F old",
    ),
    "a bad host name": Case("hostname", {"name": "a b"}, fails="cannot be a host name"),
    "generates a locale": Case(
        "locale_gen",
        {"name": "en_GB"},
        then="grep -v '^#' /etc/locale.gen | grep .; locale -a | grep -x en_GB",
        prints="en_GB ISO-8859-1\nen_GB\n",
        cleanup="sed -i 's/^en_GB/# &/' /etc/locale.gen; locale-gen",
    ),
    "an unknown locale": Case("locale_gen", {"name": "xx_XX"}, fails="not available: xx_XX"),
}

ON_VM = {
    "loads a module, now and at boot": modprobe(
        {"name": "dummy", "params": "numdummies=0", "persistent": "present"},
        prints="live\ndummy\noptions dummy numdummies=0\n",
    ),
    "unloads a module": modprobe(
        {"name": "dummy", "state": "absent", "persistent": "absent"},
        "modprobe dummy; echo dummy > /etc/modules-load.d/dummy.conf",
        prints="#dummy\n",
    ),
    "loads a module and what it needs, with no modprobe": Case(
        "modprobe",
        {"name": "rtnl-link-ipip", "params": "log_ecn_error=0"},
        "mv /usr/sbin/modprobe /usr/sbin/modprobe.away",
        then="cd /sys/module; cat tunnel4/initstate ipip/parameters/log_ecn_error",
        prints="live\nN\n",
        cleanup="mv /usr/sbin/modprobe.away /usr/sbin/modprobe; modprobe --remove ipip",
    ),
    "a built-in module": modprobe({"name": "tcp-cubic"}, changed=False),
    "an unknown module": modprobe({"name": "no_such"}, fails="no_such not found"),
    # Only here: on a container node, systemd-timedated would step this machine's clock.
    "sets the zone through systemd": zone(),
    "sets the zone without systemd": zone("systemctl mask --runtime --now systemd-timedated;"),
    "an unknown zone": Case("timezone", {"name": "Mars/Olympus"}, fails="no time zone"),
}


@pytest.fixture(scope="module")
def locales(scratch_nodes):
    scratch_nodes("debian").sh("apt-get update -qq && apt-get install -yqq locales")


@cases(LOCAL)
def test_locally(case, local):
    case.run(local)


@cases(ON_NODE)
def test_on_a_node(case, on_node, locales):
    case.run(on_node("debian"))


@cases(ON_VM)
def test_with_a_kernel(case, on_vm):
    case.run(on_vm)


def test_a_sysctl_glob_leaves_out_the_keys_that_the_file_names(tmp_path, monkeypatch):
    kernel = {}
    monkeypatch.setattr("runner.agent.modules.sysctl._live", lambda path: kernel.get(path, "9"))
    monkeypatch.setattr("runner.agent.modules.sysctl._write", kernel.__setitem__)
    key = "net.ipv4.conf.{}.rp_filter".format
    (tmp_path / "f").write_text(f"{key('lo')} = 1\n{key('*')} = 2\n-{key('all')}\n")
    args = {"name": key("lo"), "value": 0, "sysctl_file": str(tmp_path / "f")}
    assert run_module("sysctl", args, Context()).changed
    by_interface = {path.split("/")[-2]: value for path, value in kernel.items()}
    assert [by_interface.get(name) for name in ("lo", "default", "all")] == ["0", "2", None]
    assert not run_module("sysctl", args | {"name": key("*"), "value": 2}, Context()).changed


def test_modprobe_refuses_an_open_quote():
    result = run_module("modprobe", {"name": "no_such", "params": 'a="b'}, Context(check=True))
    assert "`params` cannot be split into words" in result.values["msg"]


def test_alternatives_reads_red_hat_wording():
    group = LinkGroup(
        "java - status is manual.\n link currently points to /jvm/11\n"
        "/jvm/11 - family java-11.x86_64 priority 1100\n follower jre: /jre/11\n slave man: (null)\n"
        "/jvm/8 - priority 8\nCurrent `best' version is /jvm/11.\n"
    )
    assert (group.manual, group.current) == (True, "/jvm/11")
    assert group.choices == {
        "/jvm/11": Choice(1100, "java-11.x86_64", {"jre": "/jre/11"}),
        "/jvm/8": Choice(8, "", {}),
    }
