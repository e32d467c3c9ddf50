# Brings out the fields of the JSON report, and changes nothing.
- name: Every field
  hosts: localhost
  gather_facts: false
  tasks:
    - {name: Command, shell: "echo out; echo err >&2", notify: Handler}
    - {name: Diff, copy: {dest: absent, content: "new\n", mode: "644"}, check_mode: true}
    - {name: Unpredictable, command: "true", check_mode: true}
    - {name: Loop, debug: {msg: "{{ item }}"}, loop: [one, two]}
    - {name: Skipped, no_such_module: , when: false}
    - {name: Delegated, ping: , delegate_to: localhost}
    - {name: Ignored, debug: {msg: "{{ undefined_name }}"}, ignore_errors: true}
    - block: [{name: Rescued, copy: {src: absent, dest: absent}}]
      rescue: [meta: flush_handlers]
    - {name: Failed, fail: }
  handlers:
    - {name: Handler, debug: }
