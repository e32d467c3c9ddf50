"""The code of a commit, or of this working tree, run as a process of its own."""

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).parent
PLAYBOOKS = HERE / "playbooks"


@dataclass(frozen=True)
class Checkout:
    root: Path

    @classmethod
    def of(cls, commit, folder):
        archive = subprocess.check_output(["git", "archive", commit], cwd=CURRENT.root)
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        return cls(Path(folder))

    def python(self, *args, env=None):
        """A Popen in which `runner` is this checkout's, whichever is installed."""
        return subprocess.Popen(
            [sys.executable, "-P", *map(str, args)],
            cwd=PLAYBOOKS,
            env=os.environ | (env or {}) | {"PYTHONPATH": str(self.root)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def kplay(self, *args, env=None):
        return self.python("-m", "runner", *args, env=env)

    def hold(self, state_folder, run_id):
        """See holder.py. A release that is older than that file has one beside its pinned samples."""
        own = self.root / "tests/release/holder.py"
        return self.python(own if own.exists() else HERE / "pinned/2a3a304/holder.py", state_folder, run_id)


CURRENT = Checkout(HERE.parent.parent)


def output(process, code=0):
    text = process.communicate(timeout=200)[0]
    assert process.returncode == code, f"exit code {process.returncode}\n{text}"
    return text
