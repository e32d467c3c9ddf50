"""The language, as ansible-core reads it. Each folder of `language/` is a small project."""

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


@pytest.mark.parametrize(("project", "args"), CASES.values(), ids=CASES.keys())
def test_means_what_it_means_in_ansible(tmp_path, project, args):
    folder = PROJECTS / project
    files = {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    same_in_both(tmp_path, files.pop("play.yml"), files=files, args=args, ignore=IN_OUR_OWN_WORDS)
