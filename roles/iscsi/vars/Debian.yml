---
iscsi_package: open-iscsi
iscsi_family_prefix: iqn.1993-08.org.debian:01
iscsi_name_file_mode: "0600"
