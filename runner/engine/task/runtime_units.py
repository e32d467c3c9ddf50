"""The units that kplay's own stream runs through. Once one is stopped, no further task can be sent."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from runner.model.calls import ModuleCall

SERVICE_MODULES = ("service", "systemd")
NAME_KEYS = ("name", "service", "unit")
STARTING = ("started", "restarted", "reloaded")
_COMMAND_MODULES = ("command", "shell", "raw")
_START_COMMAND = re.compile(
    r"\bsystemctl\s[^;&|\n]*?\b(?:(?:re)?start|enable\s+--now)\s([^;&|\n]+)|\bservice\s+(\S+)\s+(?:re)?start\b"
)


def stopped_by(call: ModuleCall, vital: Collection[str]) -> set[str]:
    stopped = set() if call.check else _set_to(("stopped",), call.module, call.args)
    return {unit for unit in stopped if f"{unit}.service" in vital}


def started_by(call: ModuleCall) -> set[str]:
    return set() if call.check else started_with(call.module, call.args)


def started_with(module: str | None, args: Mapping[str, Any]) -> set[str]:
    if module not in _COMMAND_MODULES:
        return _set_to(STARTING, module, args)
    argv = args.get("argv")
    line = " ".join(map(str, argv)) if isinstance(argv, list) else str(args.get("cmd", ""))
    named = " ".join(words for found in _START_COMMAND.findall(line) for words in found)
    return {word.removesuffix(".service") for word in re.findall(r"[\w.@-]+", named)}


def _set_to(states: tuple[str, ...], module: str | None, args: Mapping[str, Any]) -> set[str]:
    if module not in SERVICE_MODULES or args.get("state") not in states:
        return set()
    return {str(args[key]).removesuffix(".service") for key in NAME_KEYS if key in args}
