- hosts: all
  gather_facts: false
  serial: 2
  max_fail_percentage: "{{ percent }}"
  tasks:
    - block:
        - {fail: , when: inventory_hostname == 'b'}
        - {name: After a failure that is rescued, debug: }
      rescue:
        - {name: Rescue, debug: }
    - {fail: , when: inventory_hostname == 'a'}
    - {name: After the failure, debug: }

- hosts: all
  gather_facts: false
  tasks:
    - {name: The next play, debug: }
