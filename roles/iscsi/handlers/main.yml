---
# A running iscsid keeps the name that it started with.
- name: Restart iscsid
  ansible.builtin.service:
    name: iscsid
    state: restarted
  when: not iscsi_in_container
