---
- name: Make multipathd's folder for drop-ins
  ansible.builtin.file:
    path: /etc/multipath/conf.d
    state: directory
    mode: u+rwx

- name: Keep multipathd away from Longhorn's devices
  ansible.builtin.copy:
    src: multipath.conf
    dest: /etc/multipath/conf.d/longhorn.conf
    mode: "0644"
  notify: Restart multipathd
