"""The file modules against Ansible's. Each file in `files/` is a list of tasks, some of which fail."""

from pathlib import Path

import pytest
import yaml

from tests.oracle.compare import same_in_both
from tests.support.archives import APP, tar, zipped
from tests.support.web import serving

pytestmark = pytest.mark.oracle

SOURCES = {
    "files/tree/one": "1",
    "files/tree/two": "2\n",
    "files/tree/sub/three": "3",
    "templates/list.j2": b"  {% for n in [1, 2] %}\n{{ n }}\n  {% endfor %}\n",
    "files/app.tgz": tar(*APP),
    "files/app.zip": zipped("z/y/x", "x", 0o644),
}


def compare(tmp_path, name, ignore=(), **variables):
    tasks = yaml.safe_load(Path(__file__).with_name("files").joinpath(f"{name}.yml").read_text())
    play = {"hosts": "localhost", "gather_facts": False, "ignore_errors": True, "vars": variables}
    play |= {"environment": {"no_proxy": "127.0.0.1"}, "tasks": tasks}
    same_in_both(tmp_path, yaml.safe_dump([play]), files=SOURCES, ignore=ignore)


def test_file_stat_and_find(tmp_path):
    compare(tmp_path, "file", ignore=("inode", "version", "atime", "mtime", "ctime"))


def test_copy_and_its_kin(tmp_path):
    # Ansible's `src` is its staging copy.
    compare(tmp_path, "copy", ignore=("copy: src", "template: src", "tempfile: path"))


def test_editors(tmp_path):
    compare(tmp_path, "editors")


def test_downloads_and_archives(tmp_path):
    with serving({"/app.tgz": (200, {}, tar(*APP))}) as web:
        compare(tmp_path, "web", ignore=("src", "elapsed", "extract_results", "uri: body"), web=web)


def test_pam_rules_blacklists_and_keys(tmp_path):
    compare(tmp_path, "hardening", ignore=("copy: src", "fingerprint", "public_key"))
