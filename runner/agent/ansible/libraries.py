"""Chooses the Python that has a module's libraries, and says how to supply one that none has."""

import os
import re
import shlex
import sys
from collections.abc import Collection
from importlib.util import find_spec

from runner.agent.ansible.payload import Launch
from runner.agent.host import commands

_HOST_PYTHONS = ("/usr/bin/python3", "python3", "/usr/libexec/platform-python")
_USUAL_NAMES = (*_HOST_PYTHONS, "/usr/bin/python", "python")
_PROBE = """
import sys
from importlib.util import find_spec
assert sys.version_info >= (3, 8)
del sys.path[0]
print(*(name for name in sys.argv[1:] if find_spec(name)))
"""
# What modules fall back on under an old Python.
_NEVER_NEEDED = frozenset(
    {"backports", "ConfigParser", "cStringIO", "httplib", "ordereddict", "Queue", "simplejson", "StringIO"}
    | {"typing_extensions", "urllib2", "urlparse", "xmlrpclib"}
)
# Bindings that only the distribution can supply, and the package of each.
_BINDINGS = {
    "apt": "python3-apt",
    "apt_pkg": "python3-apt",
    "dbus": "python3-dbus",
    "dnf": "python3-dnf",
    "firewall": "python3-firewall",
    "gi": "python3-gobject or python3-gi",
    "libdnf5": "python3-libdnf5",
    "libvirt": "python3-libvirt",
    "rpm": "python3-rpm",
    "selinux": "python3-libselinux or python3-selinux",
    "semanage": "python3-libsemanage or python3-semanage",
    "seobject": "python3-policycoreutils or policycoreutils-python-utils",
}
# The libraries that pip knows by another name than `import` does.
_REQUIREMENTS = {
    "dateutil": "python-dateutil",
    "debian": "python-debian",
    "dns": "dnspython",
    "gitlab": "python-gitlab",
    "jwt": "PyJWT",
    "MySQLdb": "PyMySQL",
    "OpenSSL": "pyOpenSSL",
    "pkg_resources": "setuptools<81",
    "psycopg": "psycopg[binary]",
    "psycopg2": "psycopg2-binary",
    "yaml": "PyYAML",
}
_COMPLAINT = re.compile(
    r"(?:Failed to|Could not|Unable to) import|No module named|Cannot detect|"
    r"\b(?:python\w*|librar(?:y|ies)|bindings?|module)\b.*"
    r"\b(?:required|installed|missing|needed)\b|\b(?:requires?|install)\b.*\bpython",
    re.IGNORECASE,
)
_NAMED = re.compile(r"""required Python library \(([\w.-]+)|No module named '(\w+)""")


def lacking(libraries: Collection[str]) -> list[str]:
    """Those that this Python cannot import."""
    return [name for name in libraries if name not in sys.modules and not find_spec(name)]


def host_python() -> str | None:
    return next(filter(None, map(commands.which, _HOST_PYTHONS)), None)


def choose_python(launch: Launch) -> list[str] | None:
    """The command for a Python of the host's, or None for the image's.

    The image's is ten times as quick. The host's needs a reason: it has the module's bindings, or a library
    where the image has none, or it is an unusual one that the user named. Asking it takes 30 ms.
    """
    if local := launch.get("local"):
        return None if local["path"] else _command(local["python"])
    named = shlex.split(launch["host_python"] or "")
    program = named[-1 if os.path.basename(named[0]) == "env" else 0] if named else None
    is_there = program is not None and commands.which(program) is not None
    is_special = is_there and program not in _USUAL_NAMES
    libraries = set(launch["libraries"]) - sys.stdlib_module_names - _NEVER_NEEDED
    absent = set(lacking(libraries))
    python = named if is_there else list(filter(None, [host_python()]))
    may_help = absent & _BINDINGS.keys() or (absent and absent == libraries)
    if not (python and (may_help or is_special)):
        return None
    probe = commands.run([*python, "-c", _PROBE, *libraries])
    found = set(probe.stdout.split())
    gained, lost = found & absent, libraries - absent - found
    is_better = gained & _BINDINGS.keys() or (not lost and (gained or is_special))
    return python if probe.rc == 0 and is_better else None


def _command(python: str) -> list[str]:
    return [python] if os.path.exists(python) else shlex.split(python)


def remedy_for(message: str, launch: Launch) -> str | None:
    """If a module failed with this message for want of a library."""
    if not _COMPLAINT.search(message):
        return None
    absent = lacking(launch["libraries"])
    said = next((found[1] or found[2] for found in _NAMED.finditer(message)), None)
    text = (said or message).lower()
    mentioned = (
        name for name in absent if name.lower() in text or _REQUIREMENTS.get(name, "\0").lower() in text
    )
    name = next(mentioned, None) or said
    if name is None or name.startswith("ansible"):
        return None
    requirement = shlex.quote(_REQUIREMENTS.get(name, name))
    if local := launch.get("local"):
        return (
            f"The module needs the Python library `{name}`, and on this machine it runs under "
            f"{local['python']}. Run `{local['python']} -m pip install {requirement}`."
        )
    if name in _BINDINGS:
        return (
            f"The module needs the distribution's Python bindings `{name}`. Install the package "
            f"{_BINDINGS[name]} in an earlier task, and kplay runs the module with the node's Python."
        )
    return (
        f"The module needs the Python library `{name}`. Add `--module-requirement {requirement}`, "
        "or list it in the variable `kplay_module_requirements`, and kplay brings it to the node."
    )
