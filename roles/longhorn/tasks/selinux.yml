---
- name: List the SELinux modules
  ansible.builtin.command: semodule --list-modules
  register: longhorn_selinux_modules
  check_mode: false
  changed_when: false

- name: Write the SELinux module for iscsid
  ansible.builtin.copy:
    src: longhorn_iscsid.cil
    dest: /etc/selinux/longhorn_iscsid.cil
    mode: "0644"
  register: longhorn_selinux_source

- name: Install the SELinux module for iscsid
  ansible.builtin.command: semodule --install /etc/selinux/longhorn_iscsid.cil
  changed_when: true
  when: longhorn_selinux_source is changed or 'longhorn_iscsid' not in longhorn_selinux_modules.stdout.split()
