- hosts: all
  gather_facts: false
  serial: 2
  any_errors_fatal: true
  tasks:
    - block:
        - {fail: , when: inventory_hostname == 'b'}
        - {name: After a failure that is rescued, debug: }
      rescue:
        - {name: Rescue, debug: }
    - block:
        - {fail: , when: inventory_hostname == 'a'}
        - {name: After the failure, debug: }
      always:
        - {name: Always, debug: }
    - {name: After the block, debug: }

- hosts: all
  gather_facts: false
  tasks:
    - {name: The next play, debug: }
