- hosts: localhost
  gather_facts: false
  vars: {computed: [a]}
  roles:
    - {role: plain, tags: b}
  tasks:
    - {name: untagged, ping: }
    - {name: a, ping: , tags: a, changed_when: true, notify: handler}
    - {name: a and b, ping: , tags: "a, b"}
    - {name: always, ping: , tags: always}
    - {name: never, ping: , tags: [never, rare]}
    - {name: templated, ping: , tags: "{{ computed }}"}
    - tags: a
      block:
        - {name: in a block, ping: }
        - include_tasks: more.yml
    - {import_tasks: more.yml, tags: a}
    - {include_tasks: more.yml, tags: a}
    - {include_tasks: {file: more.yml, apply: {tags: a}}, tags: always}
  handlers:
    - {name: handler, ping: , tags: b}
