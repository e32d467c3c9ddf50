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
  ansible.builtin.command:
    cmd: semodule --install /etc/selinux/longhorn_iscsid.cil
    removes: /etc/selinux/config  # With a guard, --check can predict a command.
  when: longhorn_selinux_source is changed or 'longhorn_iscsid' not in longhorn_selinux_modules.stdout.split()
