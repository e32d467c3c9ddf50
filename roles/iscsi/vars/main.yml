---
iscsi_name_file: /etc/iscsi/initiatorname.iscsi
iscsi_in_container: "{{ 'container' in ansible_facts.virtualization_tech_guest }}"
# Talos runs iscsid and names the initiator by itself.
iscsi_manages_daemon: "{{ not iscsi_in_container and kplay_platform.service_manager is not none }}"
# On an ordinary system, a read-only /etc is a fault, which must fail the role.
iscsi_may_write_etc: "{{ not (kplay_platform.immutable and kplay_platform.paths['/etc'] == 'read_only') }}"

# For an immutable system of no known family. A family's file replaces them.
iscsi_package: open-iscsi
iscsi_family_prefix: iqn.2016-04.com.open-iscsi
iscsi_name_file_mode: "0600"
