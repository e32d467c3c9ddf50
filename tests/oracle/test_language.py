"""The language, as ansible-core reads it. Each folder of `language/` is a small project."""

import re
from pathlib import Path

import pytest

from tests.oracle.compare import same_in_both

pytestmark = pytest.mark.oracle

PROJECTS = Path(__file__).with_name("language")
IN_OUR_OWN_WORDS = ("censored", "meta: skip_reason")
CASES = {
    "tasks": ("tasks", ()),
    "tasks in check mode": ("tasks", ("--check",)),
    "conditions on a result": ("conditions", ()),
    "blocks": ("blocks", ()),
    "handlers": ("handlers", ()),
    "includes": ("includes", ()),
    "roles": ("roles", ("-e", "from_extra=extra")),
    "hosts": ("hosts", ()),
    "meta": ("meta", ()),
    "any_errors_fatal": ("fatal", ()),
    "max_fail_percentage": ("percentage", ("-e", "percent=30")),
    "max_fail_percentage is not exceeded": ("percentage", ("-e", "percent=50")),
    "no tags": ("tags", ()),
    "tags": ("tags", ("-t", "a,rare")),
    "skip-tags": ("tags", ("-t", "tagged", "--skip-tags", "b")),
    "untagged": ("tags", ("-t", "untagged")),
    "start-at-task": ("tags", ("--start-at-task", "in a block*")),
}
# The others have hosts in lockstep, or no two calls to a node in a row.
WITH_PIPELINES = ("tasks", "tasks in check mode", "no tags", "tags", "skip-tags", "untagged")


def files_of(project):
    folder = PROJECTS / project
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def compare(tmp_path, files, args, pipelines):
    playbook = files.pop("play.yml")
    same_in_both(tmp_path, playbook, files=files, args=args, ignore=IN_OUR_OWN_WORDS, pipelines=pipelines)


@pytest.mark.parametrize("case", CASES)
def test_means_what_it_means_in_ansible(tmp_path, case):
    project, args = CASES[case]
    compare(tmp_path, files_of(project), args, pipelines=case in WITH_PIPELINES)


@pytest.mark.parametrize(("project", "host"), [("blocks", "b"), ("handlers", "a")])
def test_and_so_it_does_in_pipelines_to_one_node(tmp_path, project, host):
    """Each bare `debug` becomes a `ping`, and each bare `fail` a command that fails on the node."""
    files = files_of(project)
    for name in files:
        files[name] = re.sub(rb"debug: ?(?=[,}\n])", b"ping: ", files[name])
        files[name] = re.sub(rb"fail: ?(?=[,}\n])", b"command: /bin/false", files[name])
    compare(tmp_path, files, ("-l", host), pipelines=True)
