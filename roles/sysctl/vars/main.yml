---
sysctl_in_container: "{{ 'container' in ansible_facts.virtualization_tech_guest }}"
