---
# kplay run iscsi -l storage --check --diff
- name: Install and start the iSCSI initiator
  hosts: all
  gather_subset: [min, virtual]
  roles:
    - iscsi
