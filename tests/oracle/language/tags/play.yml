- hosts: localhost
  gather_facts: false
  vars: {computed: [a]}
  roles:
    - {role: plain, tags: b}
  tasks:
    - {name: untagged, debug: }
    - {name: a, debug: , tags: a, changed_when: true, notify: handler}
    - {name: a and b, debug: , tags: "a, b"}
    - {name: always, debug: , tags: always}
    - {name: never, debug: , tags: [never, rare]}
    - {name: templated, debug: , tags: "{{ computed }}"}
    - tags: a
      block:
        - {name: in a block, debug: }
        - include_tasks: more.yml
    - {import_tasks: more.yml, tags: a}
    - {include_tasks: more.yml, tags: a}
    - {include_tasks: {file: more.yml, apply: {tags: a}}, tags: always}
  handlers:
    - {name: handler, debug: , tags: b}
