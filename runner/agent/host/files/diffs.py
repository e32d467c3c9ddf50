"""What `--diff` shows for a file."""

from collections.abc import Mapping

from runner.agent.host.files.content import Content
from runner.agent.result import Diff

LARGEST_SHOWN = 128 * 1024


def content_diff(path: str, before: Content | None, after: Content | None, secret: bool = False) -> Diff:
    """None is a file that is not there. Large, binary and secret content is only summarised."""
    sizes = " -> ".join(f"{side.size} bytes" if side else "absent" for side in (before, after))
    if secret:
        return {"path": path, "prepared": "The content is secret, so it is not shown.\n"}
    if any(side and side.size > LARGEST_SHOWN for side in (before, after)):
        return {"path": path, "prepared": f"The content is too large to show: {sizes}.\n"}
    old, new = (b"".join(side.chunks()) if side else b"" for side in (before, after))
    if b"\0" in old or b"\0" in new:
        return {"path": path, "prepared": f"The content is binary: {sizes}.\n"}
    return {
        "path": path,
        "before": old.decode(errors="surrogateescape"),
        "after": new.decode(errors="surrogateescape"),
    }


def fields_diff(path: str, before: Mapping[str, object], after: Mapping[str, object]) -> Diff:
    """Properties, such as a mode or a state, as one `name: value` line each."""
    old, new = ("".join(f"{name}: {value}\n" for name, value in side.items()) for side in (before, after))
    return {"path": path, "before": old, "after": new}
