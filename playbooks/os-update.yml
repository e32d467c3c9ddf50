---
# kplay run os-update -l workers --check --diff
- name: Upgrade the nodes' packages, one node at a time
  hosts: all
  serial: 1
  max_fail_percentage: 0
  gather_subset: [min]
  roles:
    - os_update
