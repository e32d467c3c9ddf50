---
# kplay run longhorn -l storage --check --diff
- name: Prepare nodes for Longhorn
  hosts: all
  gather_subset: [min, virtual]
  roles:
    - longhorn
