- hosts: pair
  gather_facts: false
  tasks:
    - block:
        - block:
            - {name: Inner fails, fail: {msg: inner}, when: inventory_hostname == 'a'}
            - {name: Inner goes on, debug: }
          always:
            - {name: Inner always, debug: }
        - {name: Outer goes on, debug: {msg: "{{ level }}"}}
      rescue:
        - {name: Outer rescue, debug: {msg: "{{ [ansible_failed_task.name, ansible_failed_result.msg] }}"}}
      always:
        - {name: Outer always, debug: }
      vars: {level: block}
    - block:
        - block:
            - fail:
          rescue:
            - {name: A rescue fails, fail: }
          always:
            - {name: Its always still runs, debug: }
      rescue:
        - {name: And the outer block rescues, debug: }
    - block:
        - block:
            - debug:
          always:
            - {name: An always fails, fail: }
            - {name: Not reached, debug: }
      rescue:
        - {name: Rescued again, debug: }
    - when: not done | default(false)
      ignore_errors: true
      block:
        - fail:
        - set_fact: {done: true}
        - {name: The condition is checked for each task, debug: }
    - block:
        - {name: For good, fail: , when: inventory_hostname == 'b'}
      always:
        - block:
            - fail:
          rescue:
            - {name: A rescue inside an always, debug: }
        - {name: Last words, debug: }
    - {name: Only the healthy host, debug: {msg: "{{ ansible_play_hosts }}"}}

- hosts: pair
  gather_facts: false
  tasks:
    - debug: {msg: "{{ [ansible_play_hosts, ansible_play_hosts_all, ansible_play_batch] }}"}
