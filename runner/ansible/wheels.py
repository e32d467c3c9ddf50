"""Has pip download the wheels that modules need, for the Python of an agent and not for this machine's."""

import shutil
import subprocess
import sys
import tempfile
import threading
import weakref
from pathlib import Path
from zipfile import ZipFile, ZipInfo

from runner.agent.protocol.python_build import PythonBuild
from runner.model.errors import KplayError

_PATIENCE = 600
_OLDEST_GLIBC = 5


class Wheels:
    """Those of one run. pip is asked for each set once, even if it fails."""

    def __init__(self) -> None:
        self._lock = threading.Lock()  # Every node asks at about the same time.
        self._bundles: dict[tuple[tuple[str, ...], PythonBuild], Path | KplayError] = {}

    def bundle(self, requirements: tuple[str, ...], python: PythonBuild) -> Path:
        """A zip of the wheels, with those of their dependencies."""
        with self._lock:
            if (requirements, python) not in self._bundles:
                folder = tempfile.mkdtemp(prefix="kplay-wheels-")
                weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
                self._bundles[requirements, python] = _download(requirements, python, Path(folder))
        if isinstance(found := self._bundles[requirements, python], KplayError):
            raise KplayError(found.message, found.remedy)
        return found


def platform_tags(python: PythonBuild) -> list[str]:
    """The newest first, as pip prefers them."""
    if not python.glibc:
        return [f"musllinux_1_{minor}_{python.machine}" for minor in (2, 1)]
    newest = int(python.glibc.split(".")[1])
    tags = [f"manylinux_2_{minor}" for minor in range(newest, _OLDEST_GLIBC - 1, -1)]
    return [f"{tag}_{python.machine}" for tag in (*tags, "manylinux2014", "linux")]


def _download(requirements: tuple[str, ...], python: PythonBuild, folder: Path) -> Path | KplayError:
    command = [
        *(sys.executable, "-m", "pip", "download", "--quiet", "--no-input", "--disable-pip-version-check"),
        *("--only-binary=:all:", "--implementation=cp", f"--python-version={python.version}"),
        *(f"--platform={tag}" for tag in platform_tags(python)),
        *(f"--dest={folder}", "--", *requirements),
    ]
    try:
        done = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_PATIENCE,
        )
        problem = done.returncode and _last_error(done.stderr)
    except subprocess.TimeoutExpired:
        problem = f"it had not finished after {_PATIENCE} seconds"
    if problem:
        return KplayError(
            f"pip cannot get wheels of {', '.join(requirements)} for Python {python.version} "
            f"on {python.machine}: {problem}",
            "Check the name, and that pip reaches its index from this machine. For a library that has no "
            "wheel, install the distribution's package on the node in an earlier task.",
        )
    wheels = sorted(folder.glob("*.whl"))
    with ZipFile(folder / "wheels.zip", "w") as archive:
        for wheel in wheels:
            archive.writestr(ZipInfo(wheel.name), wheel.read_bytes())
            wheel.unlink()
    return folder / "wheels.zip"


def _last_error(stderr: str) -> str:
    lines = stderr.strip().splitlines() or ["it printed nothing"]
    return next((line for line in reversed(lines) if line.startswith("ERROR: ")), lines[-1]).removeprefix(
        "ERROR: "
    )
