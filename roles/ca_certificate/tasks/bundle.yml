---
# A certificate ends with its signature, which no other has.
- name: Look for the certificates in the trust store
  ansible.builtin.find:
    paths: "{{ ca_certificate_bundle | dirname }}"
    patterns: "{{ ca_certificate_bundle | basename }}"
    contains: >-
      {{ ca_certificate_bodies[item][-48:] | map('regex_escape') | join('\s*') }}
    read_whole_file: true
  loop: "{{ range(ca_certificate_bodies | length) | list }}"
  register: ca_certificate_trusted
