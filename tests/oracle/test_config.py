"""ansible.cfg means to kplay what it means to Ansible."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from runner.config import load_config
from runner.config.config_file import Entry
from runner.config.other_settings import UNSUPPORTED, has_no_effect
from runner.config.settings import SETTINGS
from runner.config.values import search_path
from runner.playbook.vault import encrypt
from tests.oracle.compare import same_on_local_hosts

pytestmark = pytest.mark.oracle


def ansible_config(action):
    command = [Path(sys.executable).with_name("ansible-config"), action, "--format", "json"]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=True)
    return json.loads(done.stdout)


def test_every_setting_is_sorted_and_has_ansibles_names():
    listed = {name: each for name, each in ansible_config("list").items() if each.get("ini")}
    keys = {name: [f"{ini['section']}.{ini['key']}" for ini in each["ini"]] for name, each in listed.items()}
    variables = {name: [env["name"] for env in each.get("env") or ()] for name, each in listed.items()}
    for setting in SETTINGS.values():
        assert keys.pop(setting.constant) == setting.keys
        assert variables[setting.constant] == ([setting.variable] if setting.variable else [])
    for name, spellings in keys.items():
        for key in spellings:
            assert (key in UNSUPPORTED) != has_no_effect(Entry(key, "")), key
            assert key not in UNSUPPORTED or UNSUPPORTED[key].variable in (variables[name] or [None])


def test_values_are_read_alike(tmp_path, monkeypatch):
    (tmp_path / "conf").mkdir()
    (tmp_path / "conf/ansible.cfg").write_text(
        "[DEFAULT]\nremote_user = 'deploy'\n"
        "[defaults]\n"
        "Inventory: hosts.ini, ../other ,~/more ; a comment\n"
        "roles_path = ./roles:$SHARED/roles:{{CWD}}/here\n"
        "library = lib # not a comment\n"
        "force_handlers = True # nor is this\n"
        'any_errors_fatal = "true"\n'
        "private_role_vars = Y\n"
        "inject_facts_as_vars =\n"
        "task_timeout = 30\n"
        "home = .ansible\n"
        "vault_password_file = ~/.vault;kept\n"
        "vault_identity_list = dev@a,\n  'prod@b'\n"
        "inventory_ignore_extensions = .a\n"
        "[inventory]\nignore_extensions = .b, .c\n"
        "[privilege_escalation]\nbecome = on\nbecome_user = 100%\n"
        "[tags]\nrun = a, b\n"
    )
    monkeypatch.chdir(tmp_path)
    given = {
        "ANSIBLE_CONFIG": "conf",
        "SHARED": "/srv",
        "ANSIBLE_FILTER_PLUGINS": "f:g",
        "ANSIBLE_BECOME": "no",
    }
    for name, value in given.items():
        monkeypatch.setenv(name, value)
    theirs = {each["name"]: each["value"] for each in ansible_config("dump") if "name" in each}
    config = load_config()
    for name, setting in SETTINGS.items():
        value = config.search_path(name) if setting.read is search_path else getattr(config, name)
        assert json.loads(json.dumps(value, default=str)) == theirs[setting.constant], name


HOSTS = "[web-servers]\na ansible_connection=local\nb ansible_connection=local\n"


def test_settings_that_decide_meaning(tmp_path):
    config = """
        [defaults]
        inventory = inventories/prod
        inventory_ignore_extensions = .old
        force_valid_group_names = silently
        gathering = smart
        inject_facts_as_vars = false
        private_role_vars = true
        error_on_missing_handler = false
        allow_broken_conditionals = true
        force_handlers = true
        any_errors_fatal = true
        executable = /bin/bash
        remote_user = deploy
        task_timeout = 60
        jinja2_extensions = jinja2.ext.do, jinja2.ext.loopcontrols
        ansible_managed = From {file} for {{{{ inventory_hostname }}}} in %Y
        vault_password_file = keys/one
        vault_identity_list = two@keys/pass-client.sh
        [inventory]
        ignore_patterns = ^draft
        [tags]
        skip = slow
    """
    play = """
        - hosts: web_servers
          gather_subset: ['!all', '!min', platform]
          roles: [private]
          tasks:
            - import_role: {name: private}
            - debug: {msg: "{{ [mine is defined, ansible_system is defined, ansible_facts.system] }}"}
            - debug: {msg: "{{ [groups, one, two, ansible_user, ansible_inventory_sources] }}"}
            - debug: {msg: "{{ ansible_user }}"}
              remote_user: other
            - debug: {msg: "{{ lookup('template', 'managed.j2') }}"}
            - debug: {msg: "{{ q('config', 'DEFAULT_GATHERING', 'TAGS_SKIP', 'DEFAULT_REMOTE_USER') }}"}
            - debug: {msg: "{% for n in 'abc' %}{% do [].append(n) %}{{ n }}{% break %}{% endfor %}"}
            - {debug: {msg: truthy}, when: "'text'"}
            - {debug: {msg: falsy}, when: "[]"}
            - {debug: {msg: empty}, when: ""}
            - {shell: "echo ${BASH_VERSION:+bash}", notify: nobody}
            - {shell: "echo ${BASH_VERSION:+bash}", vars: {ansible_shell_executable: /bin/sh}}
            - {fail: , tags: slow}
            - {fail: , tags: flagged}
        - hosts: a
          tasks:
            - meta: clear_facts
        - hosts: all
          gather_subset: ['!all', '!min', platform]
          handlers: [{name: forced, debug: {msg: forced}}]
          tasks:
            - {debug: {msg: x}, changed_when: true, notify: forced}
            - {fail: , when: inventory_hostname == 'a'}
            - debug: {msg: not reached}
    """
    files = {
        "ansible.cfg": config,
        "play.yml": play,
        "inventories/prod/hosts": HOSTS,
        "inventories/prod/hosts.old": "c",
        "inventories/prod/draft": "d",
        "inventories/prod/group_vars/all/one.yml": encrypt(b"one: 1", "first"),
        "inventories/prod/group_vars/all/two.yml": encrypt(b"two: 2", "for two", "two"),
        "keys/one": "first\n",
        "keys/pass-client.sh": '#!/bin/sh\necho "for $2"\n',
        "roles/private/defaults/main.yml": "mine: 1",
        "roles/private/tasks/main.yml": "- debug: {var: mine}",
        "templates/managed.j2": "{{ ansible_managed }}",
    }
    ours = same_on_local_hosts(tmp_path, files, "--skip-tags", "flagged")
    assert ours.results["a"][-1][0] == "forced"


def test_hashes_merge_across_every_layer(tmp_path):
    def layer(name):
        return f"x: {{{name}: 1, deep: {{{name}: 1, last: {name}}}, list: [{name}]}}"

    play = f"""
        - hosts: a
          vars: {{{layer("play")}}}
          vars_files: [one.yml, two.yml]
          roles: [{{role: top, {layer("param")}}}]
          tasks:
            - include_vars: three.yml
            - include_vars: four.yml
            - set_fact: {{{layer("fact")}}}
            - set_fact: {{{layer("later_fact")}}}
            - block:
                - {{debug: {{msg: "{{{{ [x, hostvars.b.x] }}}}"}}, vars: {{{layer("task")}}}}}
              vars: {{{layer("block")}}}
            - {{debug: {{msg: "{{{{ x }}}}"}}, loop: [{{only: 1}}], loop_control: {{loop_var: x}}}}
    """
    places = [
        *("one.yml", "two.yml", "three.yml", "four.yml", "host_vars/a.yml", "group_vars/web-servers.yml"),
        *("group_vars/all/1.yml", "group_vars/all/2.yml", "roles/top/defaults/main.yml"),
        *("roles/top/vars/main.yml", "roles/base/defaults/main.yml", "roles/base/vars/main.yml"),
    ]
    files = {name: layer(f"file{number}") for number, name in enumerate(places)} | {
        "ansible.cfg": "[defaults]\nhash_behaviour = merge\ngathering = explicit\ninventory = hosts,more.yml",
        "play.yml": play,
        "hosts": f"{HOSTS}[all:vars]\nx={{'ini': 1}}",
        "more.yml": f"all: {{vars: {{{layer('yaml')}}}}}",
        "roles/top/meta/main.yml": "dependencies: [base]",
        "roles/top/tasks/main.yml": "- debug: {var: x}",
    }
    same_on_local_hosts(tmp_path, files, "-e", '{"x": {"e1": 1}}', "-e", '{"x": {"e2": 1}}')


def test_a_command_line_written_for_ansible_playbook(tmp_path):
    play = """
        - hosts: all
          tasks:
            - debug: {msg: "{{ [ansible_user, secret] }}"}
            - {command: id -un, become: false}
    """
    files = {
        "ansible.cfg": "[defaults]\ngathering = explicit\nremote_user = overridden\nno_log = false",
        "play.yml": play,
        "hosts": f"{HOSTS}c ansible_connection=local",
        "group_vars/all": encrypt(b"secret: 7", "pw", "dev"),
        "key": "pw",
        "retry": "a\nc\n",
    }
    flags = "-i hosts -b --become-user nobody -u admin --vault-id dev@key -l @retry -T 5 --flush-cache"
    ours = same_on_local_hosts(tmp_path, files, *flags.split(), "--private-key=key", "--ssh-extra-args=-4")
    assert list(ours.recap) == ["a", "c"]


def test_a_module_path_on_the_command_line(tmp_path):
    files = {
        "play.yml": "- {hosts: localhost, gather_facts: false, tasks: [mine: ]}",
        "elsewhere/mine": "#!/bin/sh\n# WANT_JSON\necho '{\"changed\": true}'\n",
    }
    same_on_local_hosts(tmp_path, files, "-M", "elsewhere")
