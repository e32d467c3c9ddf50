"""pip works in a virtual environment in the scratch folder, from wheels that the test builds."""

import sys
from zipfile import ZipFile

import pytest

from tests.modules.harness import Case, cases


@pytest.fixture(scope="module")
def wheels(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheels")
    for version in ("1.0", "2.0"):
        with ZipFile(folder / f"lab_probe-{version}-py3-none-any.whl", "w") as wheel:
            info = f"lab_probe-{version}.dist-info"
            wheel.writestr(
                f"{info}/METADATA", f"Metadata-Version: 2.1\nName: lab-probe\nVersion: {version}\n"
            )
            wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
            wheel.writestr(f"{info}/RECORD", f"{info}/METADATA,,\n{info}/WHEEL,,\n{info}/RECORD,,\n")
    return folder


def test_pip_through_a_package_s_life(local, wheels):
    """One environment serves every step, since making one takes seconds."""
    environment = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(wheels)}
    home = {"virtualenv": f"{wheels}/env", "virtualenv_command": f"{sys.executable} -m venv"}
    for args, installed, expected in (
        ({"name": "Lab_Probe", "version": "1.0"}, "1.0", {}),
        (
            {"name": "lab-probe>=0.5,<3", "state": "latest"},
            "2.0",
            {"diff": "-lab-probe==1.0\n+lab-probe==2.0"},
        ),
        ({"name": "lab-probe", "state": "absent"}, None, {"diff": "-lab-probe==2.0"}),
    ):
        Case(
            "pip",
            args | home,
            keywords={"environment": environment},
            then=f"find {wheels} -name 'lab_probe-*-info' -printf %f",
            prints=f"lab_probe-{installed}.dist-info" if installed else "",
            **expected,
        ).run(local)


REFUSALS = {
    "a name is no option": Case("pip", {"name": "--user", "virtualenv": "{dir}/env"}, fails="not a package"),
    "a version is for one": Case(
        "pip", {"name": "a,b", "version": 1, "virtualenv": "{dir}/env"}, fails="one `name`"
    ),
    "no such pip": Case("pip", {"name": "a", "executable": "{dir}/pip"}, fails="no program"),
}


@cases(REFUSALS)
def test_pip_refuses(case, local):
    case.run(local)
