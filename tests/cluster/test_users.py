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
