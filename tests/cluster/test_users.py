"""Whom a task runs as."""


def test_become_user_and_remote_user_pick_the_user(kplay):
    ran = kplay.play(
        """
        - hosts: debian-1
          gather_facts: false
          module_defaults: {command: {cmd: id -un}}
          tasks:
            - {command: , become: true, become_user: nobody}
            - {command: , become_user: nobody}
            - {command: , remote_user: nobody}
            - {command: , remote_user: nobody, become: true}
            - {command: , remote_user: root, vars: {ansible_user: daemon}}
        """,
        *("-o", "json"),
    )
    users = [task["results"]["debian-1"]["values"]["stdout"] for task in ran.json["plays"][0]["tasks"]]
    assert users == ["nobody", "root", "nobody", "root", "daemon"]


def test_a_task_that_becomes_another_user_knows_who_logged_in(kplay):
    ran = kplay.play(
        """
        - hosts: debian-1
          gather_subset: ["!all", "!min", env]
          remote_user: daemon
          become: true
          module_defaults: {shell: {cmd: echo "$USER $SUDO_USER $SUDO_UID $SUDO_GID"}}
          tasks:
            - {shell: }
            - {shell: , become_user: nobody, remote_user: root}
            - {shell: , become: false}
            - {shell: , remote_user: root}
            - {shell: , remote_user: not-on-the-node}
            - {shell: , vars: {ansible_user: "{{ not_defined }}"}}
            - {shell: , environment: {SUDO_USER: mine}}
            - {shell: "echo {{ ansible_env.SUDO_USER }}"}
        """,
        *("-o", "json"),
    )
    said = [task["results"]["debian-1"]["values"]["stdout"] for task in ran.json["plays"][0]["tasks"][1:]]
    assert [line.strip() for line in said] == [
        *("root daemon 1 1", "nobody root 0 0", "daemon", "root", "root", "root"),
        *("root mine 1 1", "daemon"),
    ]


def test_ansible_cfg_and_the_flags_give_their_defaults(kplay):
    kplay.write(
        "ansible.cfg", "[defaults]\nremote_user = daemon\n[privilege_escalation]\nbecome_user = nobody"
    )
    ran = kplay.play(
        """
        - hosts: debian-1
          gather_facts: false
          module_defaults: {command: {cmd: id -un}}
          tasks:
            - {command: }
            - {command: , become: false}
            - {command: , become: false, remote_user: "{{ ansible_user | default('root') }}"}
        """,
        *("-b", "-o", "json"),
    )
    users = [task["results"]["debian-1"]["values"]["stdout"] for task in ran.json["plays"][0]["tasks"]]
    assert users == ["nobody", "daemon", "root"]
