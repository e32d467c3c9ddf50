- hosts: pair
  gather_facts: false
  vars: {given: by the play}
  tasks:
    - debug: {msg: "{{ [given, playbook_dir | basename] }}"}
