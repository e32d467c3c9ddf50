---
# kplay run ca-certificate -e ca_certificate_file=corp-root.pem --check --diff
- name: Trust a certificate authority
  hosts: all
  gather_subset: [min]
  roles:
    - ca_certificate
