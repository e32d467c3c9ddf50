"""What a call of one of Ansible's modules carries besides its arguments. Both ends use this file."""

import json
import zlib
from typing import Literal, NamedTuple, NotRequired, Self, TypedDict

# The names of the call's uploads.
CORE = "core"  # A pack of all of `ansible.module_utils`.
MODULE = "module"  # A pack of the module and its other `module_utils`. For any other style, the file itself.
WHEELS = "wheels"  # A zip of the wheels for the run's requirements.

# How a module takes its arguments. Only the first is built on `module_utils`.
Style = Literal["module_utils", "want_json", "key_value", "json_args", "binary"]
JSON_ARGS_MARKER = b"<<INCLUDE_ANSIBLE_MODULE_JSON_ARGS>>"


class Local(TypedDict):
    """What differs on the machine that kplay runs on."""

    python: str  # That of the user's Ansible, unless the task names another.
    path: list[str] | None  # Its `sys.path`, if the agent is a process of the same interpreter.
    unset: list[str]  # Environment variables that the module must not inherit.


class Launch(TypedDict):
    style: Style
    is_python: bool
    knows_check_mode: bool  # It looks at `_ansible_check_mode`, if only to say that it cannot predict.
    interpreter: list[str]  # What runs a script that is not Python.
    host_python: str | None  # `ansible_python_interpreter`, or else the module's `#!` line.
    libraries: list[str]  # What a Python module imports from outside Ansible.
    settings: dict[str, object]  # Arguments that Ansible gives every module, such as `_ansible_version`.
    keeps_invocation: bool  # The result is that of a loop's item, which keeps its `invocation`.
    local: NotRequired[Local]


class Pack(NamedTuple):
    """Python source, which a node imports from memory."""

    sources: dict[str, str]  # By path, as in `ansible/module_utils/basic.py`.
    main: str = ""  # The dotted name of the module to run.
    imports: tuple[str, ...] = ()  # All that it is likely to import, which the fork server makes ready.

    def encode(self) -> bytes:
        return zlib.compress(json.dumps(self).encode())

    @classmethod
    def decode(cls, data: bytes) -> Self:
        sources, main, imports = json.loads(zlib.decompress(data))
        return cls(sources, main, tuple(imports))
