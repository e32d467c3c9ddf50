"""The `kplay` command, where it needs no cluster."""

import os
import pty
import subprocess
import sys
from pathlib import Path

import click
import pytest
import yaml

from runner.cli import kplay
from runner.playbook import vault
from runner.project.registry import Registry

LOCAL = "- hosts: localhost\n  gather_facts: false\n"


def test_a_play_for_localhost_needs_no_cluster(offline):
    ran = offline.play(
        LOCAL + "  tasks: [{copy: {dest: here, content: '{{ a }}{{ b }}'}}]", "-e", "a=1", "-e", '{"b": 2}'
    )
    assert ran.code == 0, ran
    assert ran.out.endswith(
        "localhost : ok=1 changed=1 unreachable=0 failed=0 skipped=0 rescued=0 ignored=0\n"
    )
    assert (offline.folder / "here").read_text() == "12"


def test_json_output_is_all_that_is_printed_and_reports_are_written(offline):
    ran = offline.play(LOCAL + "  tasks: [fail: ]", "-o", "json", "--report", "r.html", "--report", "r.xml")
    assert (ran.code, ran.json["version"], ran.json["hosts"]["localhost"]["status"]) == (2, 1, "failed")
    assert all((offline.folder / name).stat().st_size for name in ("r.html", "r.xml"))


def test_a_load_error_shows_its_place_and_an_excerpt(offline):
    ran = offline.play(LOCAL + "  tasks:\n    - pacakge: {name: jq}")
    assert ran.code == 1
    assert all(
        part in ran.err for part in ("did you mean `package`?", "play.yml:4:7", "- pacakge: {name: jq}", "^")
    )


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["run"], "Missing argument"),
        (["rnu"], "did you mean `run`?"),
        (["run", "iscsi", "--check", "--verify"], "cannot go with --check"),
        (["run", "iscsi", "-l", "a", "-l", "b"], "give it once"),
        (["run", "iscsi", "-e", "a b"], "not a `name=value` pair"),
        (["run", "iscsi"], "kubeconfig"),
        (["doc", "cpy"], "did you mean `copy`?"),
    ],
)
def test_when_nothing_ran_the_exit_code_is_1(offline, args, message):
    ran = offline(*args)
    assert (ran.code, message in ran.err) == (1, True), ran


def test_a_vault_opens_with_a_password_file(offline):
    offline.write("secrets.yml", vault.encrypt(b"token: hunter2", "key"))
    offline.write("password", "key\n")
    playbook = LOCAL + "  tasks: [{copy: {dest: out, content: '{{ token }}'}}]"
    ran = offline.play(playbook, "-e", "@secrets.yml", "--vault-password-file", "password", "-Dv")
    assert (offline.folder / "out").read_text() == "hunter2"
    assert "hunter2" not in ran.text


def test_prompts_are_answered_on_a_terminal(offline):
    offline.write("play.yml", LOCAL + """\
  vars_prompt: [{name: colour, private: false}]
  tasks:
    - {pause: {prompt: Shape}, register: shape}
    - copy: {dest: out, content: "{{ colour }} {{ shape.user_input }}"}
""")  # fmt: skip
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"red\nsquare\n")
    ran = offline.finish(offline.start("run", "play.yml", stdin=terminal))
    os.close(keyboard)
    os.close(terminal)
    assert (offline.folder / "out").read_text() == "red square", ran


def test_the_listings_and_the_syntax_check_run_nothing(offline):
    playbook = "- {hosts: all, tasks: [{name: one, ping: , tags: [x]}, {name: two, zfs: , when: a, tags: y}]}"
    listed = offline.play(playbook, "--list-tasks", "--list-tags", "-t", "x")
    assert listed.out.splitlines()[1:] == ["  tasks:", "    one  TAGS: [x]", "  TASK TAGS: [x]"]
    checked = offline.play(playbook, "--syntax-check")
    assert (checked.code, "no module `zfs`" in checked.err) == (0, True)


@pytest.mark.parametrize(
    ("task", "flags", "code", "said"),
    [
        ("ping:", ["--syntax-check"], 0, "can run all of it"),
        ("nonesuch: , when: a", ["--syntax-check"], 1, "`nonesuch`"),
        ("include_tasks: absent.yml", ["--syntax-check"], 1, "absent.yml"),
        ("include_role: {name: absent}", ["--syntax-check"], 1, "absent"),
        ("debug: {msg: '{{ 1 | nonesuch }}'}", ["--syntax-check"], 1, "'nonesuch'"),
        ("ping: , notify: absent, when: a", ["--syntax-check"], 1, "absent"),
        ("ping:", ["--syntax-check", "-t", "absent"], 1, "absent"),
        ("ping: , when: 'a b'", ["--syntax-check"], 1, "Syntax error"),
        ("ping: , when: '{{ a }}:{{ b }} in c'", ["--syntax-check"], 0, "needs no {{ }}"),
        ("ping:", [], 1, "belongs to --syntax-check"),
    ],
)
def test_a_strict_syntax_check_fails_for_whatever_is_lacking(offline, task, flags, code, said):
    ran = offline.play(f"- {{hosts: all, tasks: [{{{task} }}]}}", "--strict", *flags)
    assert (ran.code, said in ran.text) == (code, True), ran


def test_a_word_from_another_tool_gets_kplays_own(offline):
    assert "--check" in offline("run", "iscsi", "--dry-run=client").err
    assert "--check" not in offline("nodes", "--dry-run").err
    playbook = "- {hosts: all, tasks: [kubernetes.core.k8s_drain: {name: a}]}"
    assert "kplay doc drain" in offline.play(playbook, "--syntax-check", env={"KPLAY_ANSIBLE": "none"}).err


@pytest.mark.parametrize("number", ["7", "7.5"])
def test_the_time_to_keep_an_undo_needs_a_unit(offline, number):
    ran = offline("run", "iscsi", "--keep-undo", number)
    assert ran.code == 1 and f"{number}h or {number}d" in ran.err


@pytest.mark.parametrize(("name", "argument"), [("run", "iscsi"), ("undo", "5f3a9c1e07")])
def test_run_and_undo_take_the_same_batch_sizes(name, argument):
    def sizes(written):
        return (
            kplay.get_command(None, name)
            .make_context(name, [argument, f"--serial={written}"])
            .params["serial"]
        )

    assert sizes("1, 2.5%") == ("1", "2.5%")
    for written in ("0", "200%", "1,"):
        with pytest.raises(click.BadParameter, match="not a list of batch sizes"):
            sizes(written)


def test_a_fact_that_was_not_gathered_suggests_gather_facts(offline):
    names = "ansible_os_family", "ansible_facts.distribution", "ansible_become_password", "hostname"
    tasks = [{"debug": {"msg": f"{{{{ {name} }}}}"}, "ignore_errors": True} for name in names]
    play = {"hosts": "localhost", "gather_facts": False, "tasks": tasks}
    told = offline.play(yaml.safe_dump([play])).out.split("TASK [")[1:]
    assert ["gather_facts: true" in each for each in told] == [True, True, False, False]


def test_help_loads_no_heavy_library():
    script = (
        "import sys, runner.cli as c; c.kplay.main(['--help'], standalone_mode=False); print(*sys.modules)"
    )
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert not {"jinja2", "networkx", "yaml", "aiohttp", "kubernetes", "asyncio"} & set(loaded.split())


def test_the_modules_page_is_what_the_declarations_give(offline):
    page = Path(__file__).parents[2] / "docs/modules.md"
    assert offline("doc", "--markdown").out == page.read_text(), "run `make docs`"
    assert "insertafter" in offline("doc", "ansible.builtin.lineinfile").out


@pytest.mark.parametrize("name", sorted(Registry().names()))
def test_each_modules_example_loads(rig, name):
    tasks = yaml.safe_load(Registry().load(name).EXAMPLE)
    rig.write("install.yml", "- ping:")
    for task in tasks:
        task.pop("notify", None)
    assert not rig.load(yaml.safe_dump([{"hosts": "all", "tasks": tasks}])).warnings
