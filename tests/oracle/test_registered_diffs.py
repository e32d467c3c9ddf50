"""What a playbook can read from a registered `diff`, against Ansible's."""

import pytest
import yaml

from tests.oracle.compare import same_in_both

pytestmark = pytest.mark.oracle

GIVEN = "mkdir parts; echo a > parts/1; for f in joined c l b r m x; do echo old > $f; done; echo [s] > i"
TEXTS = "[r.diff.before, r.diff.after]"
LISTED = "[r.diff[0].before, r.diff[0].after, r.diff[0].before_header is string]"
TASKS = [
    ("assemble", {"src": "{{ dir }}/parts", "dest": "{{ dir }}/joined", "remote_src": False}, TEXTS),
    ("replace", {"path": "{{ dir }}/r", "regexp": "old"}, f"{TEXTS} + [r.diff.after_header]"),
    ("ini_file", {"path": "{{ dir }}/i", "section": "s", "option": "a", "value": "1"}, TEXTS),
    ("copy", {"dest": "{{ dir }}/c", "content": "new"}, LISTED),
    ("lineinfile", {"path": "{{ dir }}/l", "line": "new"}, LISTED),
    ("blockinfile", {"path": "{{ dir }}/b", "block": "new"}, LISTED),
    ("file", {"path": "{{ dir }}/m", "mode": "0600"}, TEXTS),
    ("file", {"path": "{{ dir }}/d", "state": "directory"}, TEXTS),
    ("file", {"path": "{{ dir }}/x", "state": "absent"}, TEXTS),
    ("file", {"path": "{{ dir }}/link", "state": "link", "src": "m"}, TEXTS),
    ("file", {"path": "{{ dir }}/link", "state": "link", "src": "c"}, TEXTS),
]


def test_registered_diffs(tmp_path):
    tasks, readers = [], []
    for number, (module, args, read) in enumerate(TASKS):
        tasks.append({module: args, "register": f"r{number}"})
        readers.append({"debug": {"msg": f"{{{{ {read} }}}}"}, "vars": {"r": f"{{{{ r{number} }}}}"}})
    play = {"hosts": "localhost", "gather_facts": False, "tasks": tasks + readers}
    ours = same_in_both(tmp_path, yaml.safe_dump([play]), given=GIVEN, args=["--diff"], ignore=["src"])
    assert ours.code == 0, ours.output
