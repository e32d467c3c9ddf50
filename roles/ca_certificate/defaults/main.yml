---
ca_certificate_file: ""
ca_certificate_content: ""
ca_certificate_name: kplay
ca_certificate_state: present
ca_certificate_restart_runtime: false
