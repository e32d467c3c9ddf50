- hosts: all
  gather_facts: false
  serial: [1, 50%]
  order: reverse_sorted
  tasks:
    - {debug: {msg: "{{ ansible_play_batch }}"}, run_once: true, register: once, changed_when: true, notify: once}
    - {set_fact: {leader: "{{ inventory_hostname }}"}, run_once: true}
    - debug: {msg: "{{ [once.msg, leader] }}"}
  handlers:
    - {name: once, debug: }

- hosts: pair
  gather_facts: false
  vars: {of_play: 1}
  tasks:
    - {set_fact: {"from_{{ inventory_hostname }}": true}, delegate_to: c, delegate_facts: true}
    - {set_fact: {own: "{{ inventory_hostname }}"}, delegate_to: d}
    - debug: {msg: "{{ [hostvars.c.from_a, hostvars.b.own, 'own' in hostvars.d, 'of_play' in hostvars.a, groups] }}"}
    - group_by: {key: "named {{ inventory_hostname }}", parents: named}
    - debug: {var: group_names}
    - debug: {msg: "{{ [ansible_host, ansible_ssh_host] }}"}

- hosts: named:!a
  gather_facts: false
  strategy: free
  tasks:
    - {debug: {var: own}, throttle: 1}

- hosts: "{{ groups.others[1:] + [groups.pair | first] }}"
  gather_facts: false
  serial: "{{ groups.pair | default([]) | length - 1 }}"
  tasks:
    - debug: {var: ansible_play_batch}

- hosts: "{{ target }}"
  gather_facts: false
  vars: {target: "{{ groups.others | default(['nobody']) | first }}"}
  tasks:
    - debug: {var: ansible_play_hosts}

- hosts: pair
  gather_facts: false
  tasks:
    - add_host: {name: "{{ item }}", groups: "first, late", rank: "{{ inventory_hostname }}"}
      loop: [d, d, c]
    - add_host: {hostname: "e:2222", groups: [late], ansible_connection: local}
    - debug: {msg: "{{ [groups.late, hostvars.e.ansible_ssh_port, hostvars.c.group_names] }}"}

- hosts: late
  gather_facts: false
  tasks:
    - debug: {msg: "{{ rank | default('none') }}"}

- hosts: nobody
  tasks:
    - debug:

- hosts: pair
  gather_facts: false
  tasks:
    - {name: Fails for all, fail: , run_once: true}
    - debug:

- hosts: others
  gather_facts: false
  tasks:
    - {name: After a play in which every host failed, debug: }
