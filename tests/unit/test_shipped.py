"""What the shipped playbooks and roles show without a cluster. tests/cluster/test_roles*.py have the rest."""

import json
import tomllib
from base64 import b64encode
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parents[2]
PLAYBOOKS = sorted(ROOT.glob("playbooks/*.yml"))
ROLES = sorted(path.parent for path in ROOT.glob("roles/*/tasks"))
each_playbook = pytest.mark.parametrize("playbook", PLAYBOOKS, ids=lambda path: path.stem)
each_role = pytest.mark.parametrize("role", ROLES, ids=lambda path: path.name)


def read(path):
    return yaml.safe_load(path.read_text())


def test_the_promised_playbooks_are_shipped():
    promised = {"iscsi", "longhorn", "nfs-client", "sysctl", "ca-certificate", "registry-mirror", "os-update"}
    assert promised <= {playbook.stem for playbook in PLAYBOOKS}


@each_playbook
def test_a_playbook_is_one_named_play_for_all_nodes(playbook):
    (play,) = read(playbook)
    assert play["name"] and play["hosts"] == "all"


@each_role
def test_the_argument_spec_describes_every_default(role):
    spec = read(role / "meta/argument_specs.yml")["argument_specs"]["main"]
    options = spec["options"]
    assert spec["short_description"] and all(option["description"] for option in options.values())
    assert {name: option["default"] for name, option in options.items()} == read(role / "defaults/main.yml")


@each_role
def test_the_families_define_the_same_variables(role):
    files = [role / f"vars/{family}.yml" for family in ("Debian", "RedHat", "Suse")]
    names = [set(read(file)) if file.exists() else None for file in files]
    assert names[0] == names[1] == names[2]


def on_localhost(offline, tasks, *vars_files):
    play = {"hosts": "localhost", "gather_facts": False, "vars_files": list(map(str, vars_files))}
    ran = offline.play(json.dumps([play | {"tasks": tasks}]))
    assert ran.code == 0, ran.text
    return ran


def rendering(offline, role, template, cases):
    """The text that a role's template gives for each case's variables."""
    source = str(ROOT / "roles" / role / "templates" / template)
    tasks = [
        {"template": {"src": source, "dest": str(offline.folder / f"{number}.out")}, "vars": variables}
        for number, variables in enumerate(cases)
    ]
    on_localhost(
        offline, tasks, *(ROOT / "roles" / role / part / "main.yml" for part in ("defaults", "vars"))
    )
    return [(offline.folder / f"{number}.out").read_text() for number in range(len(cases))]


def slurped(text):
    return {"content": b64encode(text.encode()).decode()}


def test_the_inline_table_spells_each_mirror_as_hosts_toml_means_it(offline):
    mirrors = [
        {"registry": "_default", "url": "https://a/"},
        {"registry": "quay.io", "url": "https://b/cache"},
        {"registry": "quay.io", "url": "https://c/v2/quay", "override_path": True},
    ]
    case = {"registry_mirror_mirrors": mirrors, "registry_mirror_absent": ["ghcr.io"]}

    (text,) = rendering(offline, "registry_mirror", "endpoints.j2", [case])

    quay = ["https://b/cache/v2", "https://c/v2/quay"]
    assert json.loads(text) == {"*": ["https://a"], "quay.io": quay, "ghcr.io": None}


def test_sysctl_knows_which_later_values_undo_its_own(offline):
    files = {
        "/etc/sysctl.d/zzzz-a.conf": "vm.max_map_count = 1\r\n-vm/swappiness=60\nnet.range = 1\t 2\n",
        "/run/sysctl.d/zzzz-b.conf": "vm.max_map_count=999999\n; net.range=0\nnet.on=1\nnet.dropped=1\n",
        "/run/sysctl.d/zzzz-c.conf": "net.off=0",
        "/etc/sysctl.conf": "fs.inotify.max_user_watches=8192\n",
    }
    case = {
        "sysctl_later": {"results": [{"item": path, **slurped(text)} for path, text in files.items()]},
        "sysctl_settings": {
            "vm.swappiness": 7,
            "net.range": "1 2",
            "net.on": True,
            "net.off": "no",
            "net.dropped": None,
        },
    }

    (text,) = rendering(offline, "sysctl", "overrides.j2", [case])

    assert text.splitlines() == [
        "/etc/sysctl.d/zzzz-a.conf sets vm.swappiness to 60",
        "/etc/sysctl.conf sets fs.inotify.max_user_watches to 8192",
    ]


def test_mirrors_keep_their_order_and_options(offline):
    mirrors = [
        {"registry": "docker.io", "url": "https://b/v2/hub", "override_path": True, "ca": "/etc/b.pem"},
        {"registry": "quay.io", "url": "https://c"},
    ]
    case = {"item": "docker.io", "registry_mirror_url": "https://z", "registry_mirror_mirrors": mirrors}

    (text,) = rendering(offline, "registry_mirror", "hosts.toml.j2", [case])

    pulls = {"capabilities": ["pull", "resolve"]}
    assert list(tomllib.loads(text)["host"].items()) == [
        ("https://z", pulls),
        ("https://b/v2/hub", pulls | {"override_path": True, "ca": "/etc/b.pem"}),
    ]


def test_longhorn_warns_of_kernels_and_of_the_mount_that_holds_its_data(offline):
    root = "1 0 8:1 / / rw shared:1 - ext4 /dev/sda1 rw\n"
    beside = "2 1 8:2 / /var/lib/long rw - btrfs /dev/sda2 rw\n"
    under = "3 1 8:3 / /var rw,noexec - btrfs /dev/sda3 rw\n"
    cases = [
        {
            "ansible_facts": {"kernel": kernel, "virtualization_tech_guest": ["kvm"]},
            "longhorn_multipathd": {"stdout_lines": ["inactive", "inactive"]},
            "longhorn_old_nfs": {"matched": 0},
            "longhorn_data": {"stat": {}},
            "longhorn_mountinfo": slurped(mounts),
        }
        for kernel, mounts in (("6.5.60", root + beside), ("5.15.0-94-generic", under + root))
    ]

    sound, troubled = rendering(offline, "longhorn", "warnings.j2", cases)

    assert sound.strip() == ""
    assert "5.15.0-94-generic has a bug" in troubled
    assert "is on btrfs" in troubled and "/var is not a shared mount" in troubled
    assert "/var is mounted noexec" in troubled


def with_read_only_etc(immutable):
    return {"kplay_platform": {"immutable": immutable, "paths": {"/etc": "read_only"}}}


@pytest.mark.parametrize("role", ["iscsi", "longhorn"])
def test_only_an_image_excuses_a_role_from_writing_to_etc(offline, role):
    tasks = [
        {
            "assert": {"that": f"{role}_may_write_etc == {not immutable}"},
            "vars": with_read_only_etc(immutable),
        }
        for immutable in (False, True)
    ]
    assert on_localhost(offline, tasks, ROOT / f"roles/{role}/vars/main.yml").recap["localhost"]["ok"] == 2


def test_longhorn_warns_of_a_multipathd_that_it_cannot_adjust(offline):
    case = {
        "ansible_facts": {"kernel": "6.8.0", "virtualization_tech_guest": ["kvm"]},
        "longhorn_multipath_blacklist": True,
        "longhorn_multipathd": {"stdout_lines": ["active", "active"]},
        "longhorn_old_nfs": {"matched": 0},
        "longhorn_data": {"stat": {}},
        "longhorn_mountinfo": slurped("1 0 8:1 / / rw shared:1 - ext4 /dev/sda1 rw\n"),
    }
    cases = [case | with_read_only_etc(immutable) for immutable in (False, True)]

    ordinary, image = rendering(offline, "longhorn", "warnings.j2", cases)

    assert ordinary.strip() == "" and "blacklist them in the node's image" in image


@pytest.mark.parametrize(("kernel", "fits"), [("6.1.0-18-amd64", False), ("6.12.40+", True)])
def test_longhorns_v2_engine_needs_a_recent_kernel(offline, kernel, fits):
    (check, *_) = read(ROOT / "roles/longhorn/tasks/v2_preflight.yml")
    variables = read(ROOT / "roles/longhorn/defaults/main.yml") | {"ansible_facts": {"kernel": kernel}}
    play = {"hosts": "localhost", "gather_facts": False, "tasks": [check | {"vars": variables}]}
    ran = offline.play(json.dumps([play]))
    assert (ran.code, "needs kernel 6.7" in ran.out) == (0 if fits else 2, not fits), ran


def test_what_is_not_a_certificate_is_refused(offline):
    whole = "-----BEGIN CERTIFICATE-----\nMIIB\n-----END CERTIFICATE-----\n"
    (offline.folder / "binary.der").write_bytes(b"\x30\x82\x01\xff")
    refusals = [
        ({}, "Set either"),
        ({"ca_certificate_file": "lost.pem"}, "There is no file lost.pem"),
        ({"ca_certificate_file": "binary.der"}, "not a whole PEM"),
        ({"ca_certificate_content": whole + whole[:35]}, "not a whole PEM"),
        ({"ca_certificate_content": whole + "-----BEGIN PRIVATE KEY-----"}, "comes with a private key"),
    ]
    tasks = [
        {
            "block": [{"include_role": {"name": "ca_certificate", "tasks_from": "input"}, "vars": variables}],
            "rescue": [{"assert": {"that": f"'{message}' in ansible_failed_result.msg"}}],
        }
        for variables, message in refusals
    ]

    assert on_localhost(offline, tasks).recap["localhost"]["rescued"] == len(refusals)
