---
# kplay run registry-mirror -e registry_mirror_url=https://mirror.example.com --check --diff
- name: Pull images through a registry mirror
  hosts: all
  gather_subset: [min]
  roles:
    - registry_mirror
