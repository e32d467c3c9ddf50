---
ca_certificate_runtime_units: [containerd, crio, k3s, k3s-agent, rke2-server, rke2-agent]

# A relative path is tried beside the role and the playbook, then in the current folder.
ca_certificate_path: >-
  {{ lookup('ansible.builtin.first_found', [ca_certificate_file, ca_certificate_file | expanduser | realpath], skip=true) }}
ca_certificate_text: >-
  {{ lookup('ansible.builtin.file', ca_certificate_path) if ca_certificate_file else ca_certificate_content }}

# One file a certificate, since Debian indexes only such files: NAME.crt, NAME.2.crt, and so on.
ca_certificate_files: >-
  {{ ([ca_certificate_name ~ '.crt'] + range(2, ca_certificate_bodies | length + 1)
      | map('regex_replace', '^(.+)$', ca_certificate_name ~ '.\1.crt') | list)[:ca_certificate_bodies | length] }}
