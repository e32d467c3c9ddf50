- hosts: pair
  gather_facts: false
  vars: {static: parts/flip}
  vars_files:
    - [missing.yml, "vars/{{ inventory_hostname }}.yml", vars/common.yml]
  tasks:
    - debug: var=from_file
    - set_fact: {shadowed: fact}
    - {name: Diverge, include_tasks: "parts/{{ inventory_hostname }}.yml", vars: {shadowed: include}}
    - {name: Rejoin, debug: {var: shadowed}}
    - {import_tasks: parts/b.yml, vars: {shadowed: import}}
    - include_tasks: {file: parts/item.yml}
      loop: [1, 2, 3]
      loop_control: {loop_var: outer}
      when: outer != 2
    - {import_tasks: "{{ static }}.yml", when: not flipped | default(false)}
    - set_fact: {flipped: false}
    - {include_tasks: parts/flip.yml, when: not flipped}
    - {include_tasks: parts/a.yml, when: false}
    - include_tasks: {file: parts/fails.yml, apply: {ignore_errors: true}}
    - block:
        - {include_tasks: parts/fails.yml, loop: [1, 2]}
      rescue:
        - debug: var=ansible_failed_task.name
    - include_tasks: parts/empty.yml
    - include_vars: common.yml
    - include_vars: {file: common.yml, name: nested}
    - include_vars: {dir: vars, name: whole, ignore_files: [common.yml]}
    - {include_vars: "{{ item }}", with_first_found: [none.yml, "{{ undefined }}.yml", a.yml]}
    - debug: {msg: "{{ [from_file, lazy, nested, whole] }}"}

- import_playbook: parts/other.yml
  vars: {given: by the import}
  when: inventory_hostname == 'a'
