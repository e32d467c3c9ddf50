- hosts: localhost
  gather_facts: false
  tasks:
    - shell: "{{ script }}"
