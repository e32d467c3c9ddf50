---
iscsi_package: iscsi-initiator-utils
iscsi_family_prefix: iqn.1994-05.com.redhat
iscsi_name_file_mode: "0644"
