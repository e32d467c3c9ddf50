"""Files on the controller, as uploads."""

from pathlib import Path

from runner.actions.support.context import CallContext
from runner.agent.result import Failure


def upload(context: CallContext, path: Path, decrypt: bool = True) -> bytes | Path:
    """A vault's plain content, as bytes. Any other file stays a path, and is streamed if it is needed."""
    if not path.is_file():
        raise Failure(f"{path} is not a file")
    return context.files.read_bytes(path) if decrypt and context.files.is_vault(path) else path
