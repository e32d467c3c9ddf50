- hosts: a
  gather_facts: false
  vars:
    home: "{{ dir }}"
    settings: {ports: [80, "{{ 400 + 43 }}"]}
    broken_but_unused: "{{ 1 / 0 }}"
  roles: [greeter]
  tasks:
    - name: patch, predicted
      ansible.posix.patch: {src: note.patch, dest: "{{ home }}/note"}
      check_mode: true
    - name: A plugin that declines check mode
      round_trip: {text: "abc"}
      check_mode: true
    - name: patch, twice
      ansible.posix.patch: {src: note.patch, dest: "{{ home }}/note"}
      loop: [1, 2]
    - name: patch without its file
      ansible.posix.patch: {src: absent.patch, dest: "{{ home }}/note"}
      ignore_errors: true
    - name: A collection's plugin and its module
      acme.tools.double: number=4
      environment: {MARK: "{{ inventory_hostname }}"}
      notify: Handler
    - name: Its facts
      debug: var=doubled
    - name: In the background
      acme.tools.double: {number: 1}
      async: 20
      poll: 1
    - name: A builtin plugin that another starts
      through: {plugin: ansible.builtin.copy, with: {src: note.patch, dest: "{{ home }}/copy", mode: "0600"}}
    - name: A module by Ansible's own convention
      through: {module: ansible.legacy.command, with: {_raw_params: "echo {{ '{{' }} 6 * 7 }}"}}
      register: said
    - name: A module that fails
      through: {module: ansible.legacy.ping, with: {data: crash}}
      ignore_errors: true
    - name: A parameter that the plugin refuses
      through: {modul: ping}
      ignore_errors: true
    - name: A plugin that asks for its play and its line
      whereabouts:
    - name: Files and a command
      round_trip: {text: "abc"}
    - name: update_fact
      ansible.utils.update_fact: {updates: [{path: "limits.ports[0]", value: 8080}]}
      vars: {limits: {ports: [80, 443]}}
    - name: fact_diff
      ansible.utils.fact_diff: {before: {a: 1}, after: {a: 2}}
    - name: validate
      ansible.utils.validate: {data: "{{ settings }}", criteria: [{required: [name]}]}
      ignore_errors: true
    - name: cli_parse
      ansible.utils.cli_parse:
        command: echo '{"uptime":3}'
        parser: {name: ansible.utils.json}
        set_fact: parsed
    - name: What it parsed
      debug: var=parsed
  handlers:
    - name: Handler
      debug: msg=notified

- hosts: all
  gather_facts: false
  tasks:
    - name: Once for all hosts, and a node's text stays text
      once: {that: "inventory_hostname == 'a'", text: "{{ said.stdout }}"}
    - name: Each host goes on
      debug: var=inventory_hostname
