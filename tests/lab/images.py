"""Pack folders into container images, with no Docker. Run by recipes/images.sh for the lab's own two."""

import hashlib
import json
import tempfile
from pathlib import Path

from tests.lab.settings import AGENT_IMAGE, BUSYBOX_IMAGE, STOCK_IMAGE
from tests.lab.system import run

IMAGE_PATH = "PATH=/usr/local/bin:/usr/local/sbin:/usr/sbin:/usr/bin:/sbin:/bin"
# The stock image sets these, and none of them may reach a task.
PYTHON_ENVIRONMENT = (IMAGE_PATH, "LANG=C.UTF-8", f"GPG_KEY={'0' * 40}", "PYTHON_VERSION=3.13")


def write_image(archive, names, layers, config):
    """Write what `docker save` would. Each folder is a layer; `config` has OCI's keys (Cmd, Env, User)."""
    with tempfile.TemporaryDirectory() as temporary:
        work = Path(temporary)
        members, digests = [f"layer{index}.tar" for index in range(len(layers))], []
        for member, folder in zip(members, layers, strict=True):
            run("tar", "-C", folder, "-cf", work / member, ".")
            with open(work / member, "rb") as layer:
                digests.append(f"sha256:{hashlib.file_digest(layer, 'sha256').hexdigest()}")
        rootfs = {"type": "layers", "diff_ids": digests}
        image = {"architecture": "amd64", "os": "linux", "config": config, "rootfs": rootfs}
        (work / "config.json").write_text(json.dumps(image))
        manifest = [{"Config": "config.json", "RepoTags": names, "Layers": members}]
        (work / "manifest.json").write_text(json.dumps(manifest))
        run("tar", "-C", work, "-cf", archive.resolve(), "manifest.json", "config.json", *members)


if __name__ == "__main__":
    python = {"Cmd": ["python3"], "Env": PYTHON_ENVIRONMENT}
    write_image(Path("python.tar"), [AGENT_IMAGE, STOCK_IMAGE], ["python"], python)
    # With this command it also serves as the pods' sandbox image.
    pause = {"Cmd": ["sh", "-c", "trap exit TERM; sleep 99999d & wait"], "Env": [IMAGE_PATH]}
    write_image(Path("busybox.tar"), [BUSYBOX_IMAGE], ["busybox"], pause)
