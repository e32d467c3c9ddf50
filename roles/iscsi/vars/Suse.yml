---
iscsi_package: open-iscsi
iscsi_family_prefix: iqn.1996-04.de.suse:01
iscsi_name_file_mode: "0600"
