---
# Containers keep running meanwhile.
- name: Restart containerd
  ansible.builtin.service:
    name: containerd
    state: restarted
  throttle: 1
