"""Secrets stay out of every event, and what a node says stays data."""

import json

import pytest

from runner.playbook import vault


@pytest.mark.parametrize(
    "task",
    [
        "command: echo hunter2",
        "command: ls hunter2",
        "debug: {msg: hunter2}",
        "ping: {data: hunter2}, loop: [hunter2]",
        "copy: {dest: '{{ dir }}/f', content: hunter2}",
        "file: {path: x, state: '{{ \"hunter2\" }}'}",
        "debug: {msg: '{{ {}.hunter2 }}'}",
        "debug: , loop: '{{ {}.hunter2 }}'",
        "debug: , loop: [hunter2], when: false",
    ],
)
def test_no_log_hides_everything(rig, task):
    ran = rig.tasks(f"\n- {{{task}, no_log: true}}", diff=True, verbosity=4)
    assert ran.results()
    assert "hunter2" not in repr([ran.events, ran.end])


def test_a_no_log_result_is_still_registered(rig):
    ran = rig.tasks(
        "\n- {command: echo 7, no_log: true, register: r}\n- {name: read, debug: {var: r.stdout}}"
    )
    assert ran.of("read").values["r.stdout"] == "7"


def test_a_vault_value_is_masked_in_diffs_names_and_errors(rig):
    rig.write("group_vars/all.yml", vault.encrypt(b"token: hunter2", "key"))
    ran = rig.tasks(
        """
        - {name: "write {{ token }}", copy: {dest: "{{ dir }}/f", content: "a={{ token }}"}}
        - command: ls {{ token }}
        """,
        diff=True,
        load={"passwords": ("key",)},
    )
    assert (rig.dir / "f").read_text() == "a=hunter2"
    assert ran.results()[0].outcome.diffs[0]["after"] == "a=********"
    assert "hunter2" not in repr([ran.events, ran.end])


def test_a_result_is_never_a_template(rig):
    (rig.dir / "said").write_text("{{ 6 * 7 }}")
    ran = rig.tasks(
        """
        - {command: "cat {{ dir }}/said", register: r}
        - set_fact: {kept: "{{ r.stdout }}"}
        - {name: show, debug: {msg: "{{ [item, hostvars.a.kept] }}"}, loop: ["{{ kept }}"]}
        """
    )
    assert ran.of("show").items[0].values["msg"] == ["{{ 6 * 7 }}"] * 2


def fetch_with_a_fact(rig, dest, said):
    """The node's local fact `it` holds what it said."""
    rig.write("scratch/facts/it.fact", json.dumps(said.format(dir=rig.dir)))
    rig.write("scratch/source", "text")
    return rig.tasks(
        f"""
        - setup: {{gather_subset: [local], fact_path: "{{{{ dir }}}}/facts"}}
        - {{name: fetch, fetch: {{src: "{{{{ dir }}}}/source", dest: "{dest}", flat: true}}}}
        """,
        play="""
        vars:
          indirect: "{{ ansible_facts.ansible_local.it }}"
          above: "../{{ playbook_dir | basename }}"
        """,
    ).of("fetch")


@pytest.mark.parametrize(
    ("dest", "said"),
    [
        ("{{ ansible_local.it }}/saved", "{dir}"),
        ("{{ indirect }}/saved", "{dir}"),
        ("{{ ansible_local.it }}{{ '/' }}{{ dir }}/saved", ""),
        ("{{ ansible_local.it }}/saved", "../elsewhere"),
        ("{{ playbook_dir }}/{{ indirect }}/saved", "../elsewhere"),
        ("../{{ indirect }}/saved", "../elsewhere"),
    ],
)
def test_a_fact_cannot_choose_the_folder_that_fetch_saves_in(rig, dest, said):
    assert "refusing to save" in fetch_with_a_fact(rig, dest, said).message


@pytest.mark.parametrize("dest", ["{{ dir }}/{{ indirect }}", "{{ above }}/scratch/{{ indirect }}"])
def test_a_fact_may_name_the_file_in_the_authors_folder(rig, dest):
    fetch_with_a_fact(rig, dest, "/saved")
    assert (rig.dir / "saved").read_text() == "text"
