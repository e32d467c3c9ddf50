---
iscsi_name_file: /etc/iscsi/initiatorname.iscsi
iscsi_in_container: "{{ 'container' in ansible_facts.virtualization_tech_guest }}"
