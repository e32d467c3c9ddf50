---
# kplay run nfs-client --check --diff
- name: Let nodes mount NFS volumes
  hosts: all
  gather_subset: [min, virtual]
  roles:
    - nfs_client
