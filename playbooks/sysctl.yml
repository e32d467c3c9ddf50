---
# kplay run sysctl --check --diff
- name: Raise the inotify and memory map limits
  hosts: all
  gather_subset: [min, virtual]
  roles:
    - sysctl
