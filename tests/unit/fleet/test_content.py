import io
import random
import tarfile
from pathlib import Path

import pytest

from runner.fleet.digest import digests
from runner.fleet.project_archive import ProjectArchive
from runner.model.errors import KplayError

PLAY = """
- hosts: all
  vars: {pages: [{file: index.html}]}
  vars_files: [settings.yml]
  roles: [web]
  tasks:
    - import_tasks: steps/first.yml
    - include_tasks: "steps/for-{{ ansible_os_family }}.yml"
    - include_role: {name: "{{ item }}"}
      loop: [late]
    - copy: {src: "{{ item.file }}", dest: /srv}
      loop: "{{ pages }}"
    - template: {src: "{{ playbook_dir }}/motd.j2", dest: /etc/motd}
    - script: bin/check.sh --all
    - debug: {msg: "{{ lookup('file', 'key.pub') }}"}
"""
PARTS = {
    "play.yml": PLAY,
    "settings.yml": "a: 1",
    "steps/first.yml": "- ping:",
    "steps/for-Debian.yml": "- copy: {src: debian.conf, dest: /etc}",
    "debian.conf": "",
    "index.html": "",
    "motd.j2": "{% include 'banner.txt' %}",
    "banner.txt": "",
    "bin/check.sh": "",
    "key.pub": "",
    "group_vars/all.yml": "b: 1",
    "inventory/group_vars/all.yml": "c: 1",
    "roles/web/meta/main.yml": "dependencies: [base]",
    "roles/web/files/.profile": "",
    "roles/web/templates/site.j2": "",
    "roles/base/defaults/main.yml": "d: 1",
    "roles/late/tasks/main.yml": "- ping:",
}
STRANGERS = {
    "kubeconfig": "",
    "other.yml": "- hosts: all",
    "roles/unused/tasks/main.yml": "",
    "roles/web/README.md": "",
    "roles/web/meta/.galaxy_install_info": "",
    "roles/web/templates/site.j2~": "",
}


def digest(project):
    [found] = digests(project).values()
    return found


def unpacked(archive):
    with tarfile.open(fileobj=io.BytesIO(archive.archive())) as archive:
        return {each.name: archive.extractfile(each).read() for each in archive if each.isfile()}


def test_each_part_counts_in_the_digest(project):
    loaded = project(PARTS)
    seen = {digest(loaded)}
    for name, text in PARTS.items():
        Path(name).write_text(text + "\n# edited")
        assert digest(loaded) not in seen, name
        seen.add(digest(loaded))


def test_the_digest_ignores_the_place_the_neighbours_and_extra_vars(project, tmp_path, monkeypatch):
    here = digest(project(PARTS))
    monkeypatch.setenv("ANSIBLE_ROLES_PATH", str(tmp_path / "else[where]/far"))
    moved = {name.replace("roles/", "far/"): text for name, text in (PARTS | STRANGERS).items()}
    assert digest(project(moved, "else[where]", extra_vars=("password=guess",))) == here


def test_links_count_as_their_targets(project, tmp_path):
    plain = digest(project(PARTS))
    (tmp_path / "site/roles/late").rename(tmp_path / "kept")
    (tmp_path / "site/roles/late").symlink_to(tmp_path / "kept")
    (tmp_path / "site/roles/web/files/loop").symlink_to(".")
    assert digest(project({})) == plain


def test_the_parts_are_shipped_and_nothing_else(project):
    archive = ProjectArchive(project(PARTS | STRANGERS))
    assert unpacked(archive) == {name: text.encode() for name, text in PARTS.items()}
    assert not list(archive.warnings()) and not archive.features()


@pytest.mark.parametrize(
    "source", ["{{ chosen }}", "{{ playbook_dir }}/{{ chosen }}", "../{{ x }}", "/etc/hosts"]
)
def test_a_name_that_cannot_be_followed_gives_a_warning(project, source):
    play = f"- {{hosts: all, tasks: [copy: {{src: '{source}', dest: /x}}]}}"
    archive = ProjectArchive(project({"play.yml": play, "kubeconfig": ""}))
    assert list(unpacked(archive)) == ["play.yml"]
    assert [source in warning.message for warning in archive.warnings()] == [True]


def test_extra_vars_and_passwords_stay_out_of_the_archive_and_the_arguments(project):
    extra = ("a=hush-1", "{b: hush-2}", "@vars/private.yml")
    files = {"play.yml": "- hosts: all", "vars/private.yml": "c: hush-3"}
    archive = ProjectArchive(project(files, extra_vars=extra, vault_passwords=("hush-4",)))
    assert "hush" not in repr([unpacked(archive), archive.arguments, archive.environment()])
    assert all(f"hush-{number}" in repr(archive.secrets) for number in range(1, 5))


def test_a_password_file_among_the_content_is_refused(project):
    with pytest.raises(KplayError, match="holds the vault password"):
        ProjectArchive(
            project({"play.yml": "- hosts: all", "files/pass": "sesame\n"}, vault_passwords=("sesame",))
        )


def test_too_much_content_names_the_largest_file_and_the_remedy(project):
    files = {"play.yml": "- hosts: all", "files/big.bin": random.Random(1).randbytes(200_000)}
    with pytest.raises(KplayError, match=r"too large.*big\.bin") as raised:
        ProjectArchive(project(files)).archive()
    assert "get_url" in raised.value.remedy


def test_a_drain_behind_an_include_is_granted(project):
    files = {"play.yml": "- {hosts: all, tasks: [include_tasks: 'do-{{ x }}.yml']}", "do-it.yml": "- drain:"}
    assert ProjectArchive(project(files)).features() == {"rollouts"}


@pytest.mark.parametrize(("kind", "features"), [("Secret", {"lookups"}), ("Deployment", set())])
def test_secrets_are_granted_only_to_a_lookup_that_may_read_them(project, kind, features):
    lookup = f"{{{{ query('k8s', namespace='a', kind='{kind}', resource_name='b') }}}}"
    files = {"play.yml": f'- {{hosts: all, vars: {{found: "{lookup}"}}}}'}
    assert ProjectArchive(project(files)).features() == features
