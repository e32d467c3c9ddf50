"""Action plugins give what they give under Ansible."""

from pathlib import Path

import pytest

from tests.oracle.compare import same_in_both

pytestmark = pytest.mark.oracle

PROJECT = Path(__file__).with_name("actions")
# Temporary names, and a job's id.
DIFFERENT_EACH_TIME = ("src", "ansible_job_id", "results_file")


def test_plugins_of_collections_roles_and_playbooks(tmp_path):
    files = {str(path.relative_to(PROJECT)): path.read_bytes() for path in PROJECT.rglob("*.*")}
    playbook = files.pop("play.yml")
    same_in_both(
        tmp_path,
        playbook,
        files=files,
        given="echo old > note",
        ignore=DIFFERENT_EACH_TIME,
        pipelines=False,
    )
