"""What `copy` and `template` share with their node half."""

from runner.agent.host.files.attributes import DESCRIBED
from runner.agent.host.files.operations import Replacing
from runner.agent.spec import HostPath, param

PLACED = {
    "dest": "The path on the node.",
    "checksum": "The content's SHA-1.",
    "md5sum": "The content's MD5, if it was written.",
    "backup_file": "The backup's path, if one was made.",
    **DESCRIBED,
}


class CopyParameters(Replacing):
    dest: HostPath = param(
        "The path on the node. In a folder, or after a final `/`, the name is the source's."
    )
    force: bool = param("Replace a file that differs. If false, only a missing one is written.", True)
    follow: bool = param(
        "Write to the file that a symbolic link names, instead of replacing the link.", False
    )
