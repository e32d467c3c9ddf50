---
- name: Check the OS family
  ansible.builtin.assert:
    that: ansible_facts.os_family in ['Debian', 'RedHat', 'Suse']
    fail_msg: >-
      The sysctl role supports the Debian, RedHat and Suse families, but this node runs
      {{ ansible_facts.distribution }} (family {{ ansible_facts.os_family }}). Leave it out with -l.
    quiet: true

- name: Check that the minimums are numbers
  ansible.builtin.assert:
    that: sysctl_minimums.values() | map('string') | reject('match', '[0-9]+$') | list == []
    fail_msg: Each of sysctl_minimums must be a whole number. Put other values in sysctl_settings.
    quiet: true

- name: Explain the skipped step
  ansible.builtin.debug:
    msg: Only writing {{ sysctl_file }}, because this node is a container and has no kernel of its own.
  when: sysctl_in_container

- name: Read the present limits
  ansible.builtin.slurp:
    src: /proc/sys/{{ item | replace('.', '/') }}
  loop: "{{ sysctl_minimums | reject('in', sysctl_settings) | list }}"
  register: sysctl_present

- name: Make the folder for the settings
  ansible.builtin.file:
    path: "{{ sysctl_file | dirname }}"
    state: directory
    mode: u+rwx

- name: Raise the limits, now and at boot
  ansible.posix.sysctl:
    name: "{{ item.item }}"
    value: "{{ [sysctl_minimums[item.item] | int, item.content | b64decode | int] | max | string }}"
    sysctl_file: "{{ sysctl_file }}"
    sysctl_set: "{{ not sysctl_in_container }}"
    reload: false
  loop: "{{ sysctl_present.results }}"
  loop_control:
    label: "{{ item.item }}"

- name: Set the exact values, now and at boot
  ansible.posix.sysctl:
    name: "{{ item.key }}"
    value: "{{ omit if item.value is none else item.value | string }}"
    state: "{{ 'absent' if item.value is none else 'present' }}"
    sysctl_file: "{{ sysctl_file }}"
    reload: "{{ not sysctl_in_container }}"
  loop: "{{ sysctl_settings | dict2items }}"
  loop_control:
    label: "{{ item.key }}"
