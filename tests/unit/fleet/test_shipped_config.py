"""A controller works from the same settings and inventory as a run here, and gets the same digest."""

import base64
import os
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner

from runner.cli import kplay
from runner.fleet.digest import digests
from runner.kube.admin.content import CONTENT
from runner.model.errors import KplayError
from tests.support.controllers import shipped_files

PLAY = {"play.yml": "- hosts: all"}
CONFIG = """
[defaults]
inventory = envs/prod, envs/absent
vault_password_file = ../key
hash_behaviour = merge
ansible_managed = 100% {file}
[galaxy_server.hub]
token = hush
"""
SITE = PLAY | {"ansible.cfg": CONFIG, "envs/prod": "m1", "envs/group_vars/all.yml": "x: 1", "../key": "hush"}


def digest(project):
    return next(iter(digests(project).values()))


def manifest(*flags):
    args = ["manifest", "cronjob", "play.yml", "--controller-image=k:1", "--schedule=@daily", *flags]
    text = CliRunner().invoke(kplay, args, catch_exceptions=False, standalone_mode=False).stdout
    return {each["kind"]: each for each in yaml.safe_load_all(text)}


def as_the_controller(objects, root, monkeypatch):
    """Lays the pod's files out under `root`. Returns the project and the run's options, as read there."""
    for name, data in shipped_files(objects.values()).items():
        (path := root / CONTENT.name / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    (root / "secrets").mkdir()
    for name, secret in objects["Secret"]["data"].items():
        (root / "secrets" / name).write_bytes(base64.b64decode(secret))
    (container,) = objects["CronJob"]["spec"]["jobTemplate"]["spec"]["template"]["spec"]["containers"]
    for name in [name for name in os.environ if name.startswith("ANSIBLE_")]:
        monkeypatch.delenv(name)
    for variable in (each for each in container["env"] if "value" in each):
        monkeypatch.setenv(variable["name"], variable["value"].replace("/kplay/", f"{root}/"))
    for config in root.glob("*/ansible.cfg"):
        config.write_text(config.read_text().replace("/kplay/", f"{root}/"))
    monkeypatch.chdir(root)
    read = []

    async def note(console, *_, **__):
        read.extend([console._project, console._options])

    monkeypatch.setattr("runner.cli.console.Console.run", note)
    args = [each.replace("/kplay/", f"{root}/") for each in container["args"]]
    CliRunner().invoke(kplay, args, catch_exceptions=False, standalone_mode=False)
    return read


def test_only_what_decides_results_counts_in_the_digest(project, monkeypatch):
    plain = digest(project(PLAY))
    assert (
        digest(project({"ansible.cfg": "[defaults]\nforks = 9\nroles_path = x\ngathering = implicit"}))
        == plain
    )
    monkeypatch.setenv("ANSIBLE_BECOME", "true")
    assert digest(project({"hosts": "a"}, inventories=(Path("hosts"),))) == plain
    edits = [
        {"ansible.cfg": "[defaults]\nremote_user = a"},
        {"ansible.cfg": "[defaults]\nremote_user = b"},
        {"ansible.cfg": "[defaults]\ninventory = hosts"},
        {"hosts": "a x=1"},
        {"group_vars/all": "x: 1"},
    ]
    assert len({plain, *(digest(project(files)) for files in edits)}) == 1 + len(edits)


@pytest.mark.parametrize("plugin_section", ["", "[hashi_vault_collection]\ntoken_path = hush"])
def test_the_controller_reads_what_a_run_here_does(project, tmp_path, monkeypatch, plugin_section):
    here = project(SITE | {"ansible.cfg": CONFIG + plugin_section, "retry": "m1 # failed\r\n"})
    monkeypatch.setenv("ANSIBLE_SKIP_TAGS", "slow")
    monkeypatch.setenv("ANSIBLE_GATHERING", "smart")
    objects = manifest("-b", "--become-user", "app", "-u", "admin", "-l", "@retry", "-K")
    there, options = as_the_controller(objects, tmp_path / "pod", monkeypatch)
    assert digest(there) == digest(here)
    config = there.config
    assert (config.become, config.become_user, config.remote_user) == (True, "app", "admin")
    assert (config.gathering, config.hash_behaviour) == ("smart", "merge")
    assert config.ansible_managed == here.config.ansible_managed
    assert (options.limit, options.tags.skip, there.options.vault_passwords) == ("m1", {"slow"}, ("hush",))
    assert there.sources.static and list(there.sources.hosts) == ["m1"]
    assert ("hashi_vault_collection.token_path" in config.entries) == bool(plugin_section)
    assert not any(
        b"hush" in path.read_bytes() for path in tmp_path.glob("pod/content/**/*") if path.is_file()
    )


def test_a_controller_is_refused_an_inventory_that_is_missing(project):
    project(PLAY | {"ansible.cfg": "[defaults]\ninventory = absent"})
    with pytest.raises(KplayError, match="would have no hosts"):
        manifest()
