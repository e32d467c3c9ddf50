- hosts: localhost
  gather_subset: min
  environment:
    PATH: "{{ ansible_env.PATH }}:/opt/bin" # Undefined while the facts are gathered.
    REGION: north
  tasks:
    - assert: {that: ansible_env.REGION == 'north'}

    - name: failed_when outranks an until that never came true
      command: "true"
      register: outranked
      until: false
      retries: 1
      delay: 0
      failed_when: false
    - debug: {msg: "{{ [outranked is failed, outranked.failed_when_result, outranked.attempts] }}"}

    - name: The same in a loop
      command: "{{ item }}"
      loop: ["true", "false"]
      register: looped
      until: looped.rc == 0
      retries: 1
      delay: 0
      failed_when: looped.rc == 7
    - debug: {msg: "{{ [looped is failed, looped.results | map(attribute='failed') | list] }}"}

    - name: It still notifies
      command: "true"
      until: false
      retries: 1
      delay: 0
      failed_when: false
      notify: Handler

    - name: A broken failed_when
      command: "true"
      register: broken
      failed_when: no_such_variable
      ignore_errors: true
    - assert: {that: "'no_such_variable' in broken.failed_when_result"}

    - name: A broken changed_when
      command: "true"
      register: broken
      changed_when: no_such_variable
      failed_when: false
      ignore_errors: true
    - assert: {that: ["'no_such_variable' in broken.changed_when_result", broken.failed_when_result is undefined]}

    - name: A broken failed_when is tried again
      command: "true"
      register: broken
      failed_when: no_such_variable
      retries: 2
      delay: 0
      ignore_errors: true
  handlers:
    - {name: Handler, debug: }
