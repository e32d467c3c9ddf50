---
- name: Check the OS family
  ansible.builtin.assert:
    that: ansible_facts.os_family in ['Debian', 'RedHat', 'Suse']
    fail_msg: >-
      The nfs_client role supports the Debian, RedHat and Suse families, but this node runs
      {{ ansible_facts.distribution }} (family {{ ansible_facts.os_family }}). Leave it out with -l.
    quiet: true

- name: Load the family's variables
  ansible.builtin.include_vars: "{{ ansible_facts.os_family }}.yml"

- name: Install the NFS client
  ansible.builtin.package:
    name: "{{ nfs_client_package }}"
    state: present

- name: Explain the skipped step
  ansible.builtin.debug:
    msg: Skipping the NFS modules, because this node is a container and has no kernel of its own.
  when: nfs_client_in_container

- name: Load the NFS modules, now and at boot
  community.general.modprobe:
    name: "{{ item }}"
    persistent: present
  loop: "{{ nfs_client_modules }}"
  when: not nfs_client_in_container
