"""Files of variables under names and in folders that the standard library stumbles on."""

import pytest

LOCAL = "- {hosts: localhost, gather_facts: false, %s}"


@pytest.mark.parametrize("name", ["a" * 300, "~nobody-here/x"], ids=["long", "no such user"])
@pytest.mark.parametrize("where", ["vars_files", "-e", "-i"])
def test_a_name_that_cannot_exist_is_an_error(offline, where, name):
    flags = {"vars_files": [], "-e": ["-e", f"@{name}"], "-i": ["-i", name]}[where]
    ran = offline.play(LOCAL % f"vars_files: [{'' if flags else name}]", *flags)
    assert (ran.code, name in ran.err) == (1, True), ran


def test_a_folder_1500_deep_is_read(offline):
    folders = [offline.folder / "group_vars", offline.folder / "group_vars/all"]
    for _ in range(1500):
        folders.append(folders[-1] / "d")
    for folder in folders:
        folder.mkdir()
    (file := folders[-1] / "v.yml").write_text("word: deep")
    try:
        tasks = "[include_vars: {dir: group_vars, name: again}, debug: {msg: '{{ word }}-{{ again.word }}'}]"
        ran = offline.play(LOCAL % f"tasks: {tasks}")
    finally:  # The clean-up of pytest recurses.
        file.unlink()
        for folder in reversed(folders):
            folder.rmdir()
    assert "deep-deep" in ran.out, ran
