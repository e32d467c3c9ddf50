- hosts: pair
  gather_facts: false
  vars: {which: second}
  pre_tasks:
    - {debug: , changed_when: true, notify: first}
  roles: [service]
  tasks:
    - {name: Out of order and twice, debug: , changed_when: true, notify: ["{{ which }}", first, first]}
    - {name: No change, debug: , notify: unused}
    - {name: Failed, debug: , changed_when: true, failed_when: true, ignore_errors: true, notify: unused}
    - {meta: flush_handlers, when: inventory_hostname == 'a'}
    - {debug: , changed_when: item == 2, loop: [1, 2], notify: topic}
    - notify: [twice, "service : restart", includes, imported, named by second]
      block:
        - {debug: , changed_when: true}
    - {debug: , changed_when: true, notify: chain}
  post_tasks:
    - {name: After the flush, debug: }
  handlers:
    - {name: first, debug: }
    - {name: second, debug: }
    - {name: unused, debug: }
    - {name: listener one, debug: , listen: topic}
    - {name: listener two, debug: , listen: [topic, other], when: inventory_hostname == 'b'}
    - {name: twice, debug: {msg: earlier}}
    - {name: twice, debug: {msg: later}}
    - {name: includes, include_tasks: more.yml}
    - import_tasks: more.yml
    - {name: "named by {{ which }}", debug: }
    - {name: chain, debug: , changed_when: true, notify: [last, first]}
    - block: [{name: last, debug: }]
      always: [{name: Never runs, debug: }]

- hosts: pair
  gather_facts: false
  force_handlers: true
  tasks:
    - {debug: , changed_when: true, notify: forced}
    - {fail: , when: inventory_hostname == 'a'}
  handlers:
    - {name: forced, debug: }

- hosts: others
  gather_facts: false
  tasks:
    - block:
        - {debug: , changed_when: true, notify: [breaks, after]}
        - meta: flush_handlers
      rescue:
        - {name: A handler's failure is rescued, debug: }
    - {debug: , changed_when: true, notify: forgotten}
    - {fail: , when: inventory_hostname == 'c'}
  handlers:
    - {name: breaks, fail: }
    - {name: after, debug: }
    - {name: forgotten, debug: }
