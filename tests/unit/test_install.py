"""Installed from its git URL, far from the checkout, kplay finds what it ships."""

import subprocess
import sys
from pathlib import Path

CHECKOUT = Path(__file__).parents[2]


def test_an_installed_kplay_finds_the_shipped_playbook_role_and_inventory(tmp_path):
    uv, target = Path(sys.executable).with_name("uv"), tmp_path / "site"
    install = [uv, "pip", "install", "--quiet", "--no-deps", "--python", sys.executable, "--target", target]
    subprocess.run([*install, f"kplay @ git+file://{CHECKOUT}"], check=True, timeout=200)
    plan = subprocess.run(
        [target / "bin/kplay", "plan", "iscsi", "--os-family", "RedHat"],
        cwd=tmp_path,
        env={"PYTHONPATH": str(target)},
        capture_output=True,
        text=True,
        check=True,
    )
    assert "role iscsi" in plan.stdout
    assert list((target / "runner/shipped/inventory").glob("*.yml"))
    assert (target / "bin/kubectl-kplay").exists()
