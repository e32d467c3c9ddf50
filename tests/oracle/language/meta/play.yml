- hosts: all
  gather_facts: false
  tasks:
    - meta: noop
    - {debug: , changed_when: true, notify: handler}
    - {meta: end_host, when: inventory_hostname == 'a'}
    - debug: {var: ansible_play_hosts}
    - {fail: , when: inventory_hostname == 'b'}
    - meta: clear_host_errors
    - meta: end_play
    - fail:
  handlers:
    - {name: handler, debug: }

- hosts: all
  gather_facts: false
  serial: 2
  tasks:
    - {set_fact: {cached: 1, cacheable: true}}
    - meta: clear_facts
    - debug: {msg: "{{ ansible_facts }}"}
    - meta: end_batch
    - fail:
