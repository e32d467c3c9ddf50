"""Ansible's default facts, read from /proc, /sys and netlink rather than from programs."""

from collections.abc import Sequence
from importlib import import_module

from runner.agent.facts.sources import Facts, Gathering
from runner.agent.result import Failure
from runner.agent.spelling import near_miss

# Each subset: the file that has a collector of that name, and the other words that select it.
_MINIMAL = {
    "platform": (
        "identity",
        "system kernel kernel_version machine machine_id architecture python_version",
    ),
    "python": ("identity", ""),
    "user": (
        "identity",
        "user_id user_uid user_gid user_gecos user_dir user_shell real_user_id effective_user_id "
        "effective_group_ids",
    ),
    "env": ("identity", ""),
    "distribution": (
        "release",
        "distribution_version distribution_release distribution_major_version os_family",
    ),
    "lsb": ("release", ""),
    "pkg_mgr": ("release", ""),
    "service_mgr": ("system", ""),
    "cmdline": ("system", ""),
    "date_time": ("system", ""),
    "dns": ("system", ""),
    "apparmor": ("security", ""),
    "caps": ("security", "system_capabilities system_capabilities_enforced"),
    "fips": ("security", ""),
    "selinux": ("security", ""),
    "ssh_pub_keys": (
        "security",
        "ssh_host_pub_keys ssh_host_key_dsa_public ssh_host_key_rsa_public ssh_host_key_ecdsa_public "
        "ssh_host_key_ed25519_public",
    ),
    "local": ("custom", ""),
}
_SUBSETS = _MINIMAL | {
    "chroot": ("system", "is_chroot"),
    "loadavg": ("system", ""),
    "systemd": ("system", ""),
    "hardware": ("machine", "processor processor_cores processor_count mounts devices"),
    "iscsi": ("storage", ""),
    "nvme": ("storage", ""),
    "fibre_channel_wwn": ("storage", ""),
    "network": ("interfaces", "interfaces default_ipv4 default_ipv6 all_ipv4_addresses all_ipv6_addresses"),
    "virtual": (
        "virtualization",
        "virtualization_type virtualization_role virtualization_tech_guest virtualization_tech_host",
    ),
}
_FOREIGN = ("facter", "ohai")  # Roles often leave these out by name, which is fine.
_MEANINGS = {
    "all": set(_SUBSETS),
    "min": set(_MINIMAL),
    **{word: {subset} for subset, (_, words) in _SUBSETS.items() for word in (subset, *words.split())},
}
_BRINGS = {
    "hardware": {"platform"},
    "network": {"platform", "distribution"},
    "pkg_mgr": {"distribution"},
    "service_mgr": {"platform", "distribution"},
}


def chosen_subsets(words: Sequence[str]) -> set[str]:
    wanted, unwanted = set(_MINIMAL), set()
    for word in words or ["all"]:
        if word == "!all":
            unwanted |= _SUBSETS.keys() - _MINIMAL.keys()
        elif word.startswith("!"):
            unwanted |= _MEANINGS.get(word[1:], set())
        elif word in _MEANINGS:
            wanted |= _MEANINGS[word]
        elif word in _FOREIGN:
            raise Failure(f"kplay does not gather `{word}` facts", f"Run `{word}` with `command`.")
        else:
            raise Failure(f"`gather_subset` has no subset `{word}`{near_miss(word, _MEANINGS)}")
    named = {subset for word in words if word not in ("all", "min") for subset in _MEANINGS.get(word, ())}
    chosen = wanted - (unwanted - named)
    return chosen.union(*(_BRINGS.get(subset, ()) for subset in chosen))


def gather(words: Sequence[str], gathering: Gathering) -> Facts:
    chosen = chosen_subsets(words)
    facts: Facts = {}
    for subset, (file, _) in _SUBSETS.items():
        if subset in chosen:
            collect = getattr(import_module(f"{__name__}.{file}"), subset)
            try:
                # An interface may be called `env` or `kernel`; it must not displace that fact.
                facts = collect(gathering) | facts
            except (OSError, ValueError, LookupError) as error:
                gathering.warn(f"could not gather the `{subset}` facts: {error!r}")
    return facts
