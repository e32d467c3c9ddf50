- hosts: localhost
  gather_facts: false
  vars: {from_play: play, app_var: play, app_default: play}
  pre_tasks:
    - debug: {msg: "{{ [base_default, base_var, app_var, app_default, private_default | default('-')] }}"}
    - set_fact: {param: fact, entry_var: fact}
  roles:
    - {role: base, when: false}
    - app
    - app
    - {role: app, param: given, vars: {entry_var: entry, base_var: entry}}
    - base
    - repeats
    - repeats
    - {role: checked, size: "3", colour: red}
  tasks:
    - debug: {msg: "{{ [param, entry_var, base_var, role_names, role_name | default('-')] }}"}
    - {include_role: {name: private}, vars: {param: include}}
    - debug: {msg: "{{ private_default | default('-') }}"}
    - {include_role: {name: private, tasks_from: other, public: true}, loop: [1, 2]}
    - debug: {msg: "{{ private_default | default('-') }}"}
    - {import_role: {name: app}, vars: {app_var: import}}
    - import_role: {name: base, allow_duplicates: false}
    - import_role: {name: base, allow_duplicates: false}
    - include_role: {name: nested/deep}
    - include_role: {name: acme.tools.packed}
    - {debug: , changed_when: true, notify: from a private role}
