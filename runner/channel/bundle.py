"""The agent's code, as it travels."""

import json
import zlib
from functools import cache
from pathlib import Path

import runner.agent
from runner.agent.protocol.frames import encode_code


def sources() -> dict[str, str]:
    folder = Path(runner.agent.__file__).parent
    return {
        f"runner/agent/{path.relative_to(folder).as_posix()}": path.read_text(encoding="utf-8")
        for path in sorted(folder.rglob("*.py"))
    }


@cache
def code_frame() -> bytes:
    return encode_code(zlib.compress(json.dumps(sources()).encode(), 3))
