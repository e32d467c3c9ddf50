---
- name: Check the OS family
  ansible.builtin.assert:
    that: ansible_facts.os_family in ['Debian', 'RedHat', 'Suse']
    fail_msg: >-
      The longhorn role supports the Debian, RedHat and Suse families, but this node runs
      {{ ansible_facts.distribution }} (family {{ ansible_facts.os_family }}). Leave it out with -l.
    quiet: true

- name: Load the family's variables
  ansible.builtin.include_vars: "{{ ansible_facts.os_family }}.yml"

- name: Run the preflight
  ansible.builtin.import_tasks: preflight.yml

- name: Set up iSCSI
  ansible.builtin.import_role:
    name: iscsi

- name: Set up NFS, for shared volumes and backups
  ansible.builtin.import_role:
    name: nfs_client

# By tool and not by package, since curl conflicts with the curl-minimal that many images have.
- name: Look for the tools that Longhorn runs
  ansible.builtin.find:
    paths: [/usr/bin, /usr/sbin, /bin, /sbin]
    patterns: "{{ longhorn_tool_packages | list }}"
    file_type: any
  register: longhorn_tools

- name: Install the encryption packages and the missing tools
  ansible.builtin.package:
    name: "{{ longhorn_packages + longhorn_missing_packages + longhorn_extra_packages }}"
    state: present
  vars:
    longhorn_missing_packages: >-
      {{ longhorn_tool_packages | reject('in', longhorn_tools.files | map(attribute='path') | map('basename') | list)
         | map('extract', longhorn_tool_packages) | unique }}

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
  ansible.builtin.service:
    name: iscsi
    enabled: false
  when:
    - longhorn_disable_boot_login | bool
    - ansible_facts.os_family == 'RedHat'

- name: Adjust SELinux
  ansible.builtin.include_tasks: selinux.yml
  when:
    - longhorn_selinux_module | bool
    - ansible_facts.os_family == 'RedHat'
    - ansible_facts.selinux.status == 'enabled'

- name: Adjust multipathd
  ansible.builtin.include_tasks: multipath.yml
  when: longhorn_multipath_blacklist | bool

- name: Prepare the V2 engine
  ansible.builtin.include_tasks: v2.yml
  when: longhorn_v2_engine | bool and not longhorn_in_container
