---
- name: Check the OS family
  ansible.builtin.assert:
    that: ansible_facts.os_family in ['Debian', 'RedHat', 'Suse'] or kplay_platform.immutable
    fail_msg: >-
      The longhorn role supports the Debian, RedHat and Suse families, but this node runs
      {{ ansible_facts.distribution }} (family {{ ansible_facts.os_family }}). Leave it out with -l.
    quiet: true

- name: Load the family's variables
  ansible.builtin.include_vars: "{{ ansible_facts.os_family }}.yml"
  when: ansible_facts.os_family in ['Debian', 'RedHat', 'Suse']

- name: Look for the tools that Longhorn runs
  ansible.builtin.import_tasks: tools.yml

- name: Run the preflight
  ansible.builtin.import_tasks: preflight.yml

- name: Set up iSCSI
  ansible.builtin.import_role:
    name: iscsi

- name: Set up NFS, for shared volumes and backups
  ansible.builtin.import_role:
    name: nfs_client

# By tool and not by package, since curl conflicts with the curl-minimal that many images have.
- name: Install the encryption packages and the missing tools
  ansible.builtin.package:
    name: "{{ longhorn_packages + longhorn_missing_packages + longhorn_extra_packages }}"
    state: present
  vars:
    longhorn_missing_packages: >-
      {{ longhorn_tool_packages | reject('in', longhorn_found_tools) | map('extract', longhorn_tool_packages) | unique }}
  when: not kplay_platform.immutable

- name: Explain the skipped steps
  ansible.builtin.debug:
    msg: >-
      Skipping the kernel's checks, dm_crypt and the V2 engine, because this node is a container
      and has no kernel of its own.
  when: longhorn_in_container

- name: Load dm_crypt, now and at boot
  community.general.modprobe:
    name: dm_crypt
    persistent: present
  when: not longhorn_in_container

- name: Disable the iSCSI login at boot
  when: longhorn_disable_boot_login | bool and ansible_facts.os_family == 'RedHat'
  block:
    - name: Look for the units that log in
      ansible.builtin.service_facts:

    # iscsi-starter, where there is one, starts iscsi.service even if that is disabled.
    - name: Disable them
      ansible.builtin.service:
        name: "{{ item }}"
        enabled: false
      loop: "{{ ['iscsi.service', 'iscsi-starter.service'] | select('in', ansible_facts.services) }}"
      when: ansible_facts.services[item].status != 'not-found'

- name: Adjust SELinux
  ansible.builtin.include_tasks: selinux.yml
  when:
    - longhorn_selinux_module | bool
    - ansible_facts.os_family in ['RedHat', 'Suse']
    - ansible_facts.selinux.status == 'enabled'

- name: Adjust multipathd
  ansible.builtin.include_tasks: multipath.yml
  when: longhorn_multipath_blacklist | bool and longhorn_may_write_etc

- name: Prepare the V2 engine
  ansible.builtin.include_tasks: v2.yml
  when: longhorn_v2_engine | bool and not longhorn_in_container
