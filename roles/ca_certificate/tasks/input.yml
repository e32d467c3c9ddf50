---
- name: Check that one source is given
  ansible.builtin.assert:
    that: (ca_certificate_file != '') != (ca_certificate_content != '')
    fail_msg: Set either ca_certificate_file or ca_certificate_content, as in -e ca_certificate_file=root.pem.
    quiet: true

- name: Check that the file is there
  ansible.builtin.assert:
    that: ca_certificate_file == '' or ca_certificate_path is truthy
    fail_msg: There is no file {{ ca_certificate_file }} on the machine that runs kplay.
    quiet: true

- name: Check that it holds no private key
  ansible.builtin.assert:
    that: "'PRIVATE KEY' not in ca_certificate_text"
    fail_msg: The certificate comes with a private key, which nodes must not get. Give the certificate alone.
    quiet: true

- name: Take the certificates out of the text
  ansible.builtin.set_fact:
    ca_certificate_bodies: >-
      {{ ca_certificate_text | regex_findall('-BEGIN CERTIFICATE-+\s*(MI[A-Za-z0-9+/=\s]+)-+END CERTIFICATE-')
         | map('regex_replace', '\s', '') | list }}

- name: Check that it is PEM
  ansible.builtin.assert:
    that: 0 < ca_certificate_bodies | length == ca_certificate_text.count('-BEGIN CERTIFICATE-')
    fail_msg: >-
      This is not a whole PEM certificate, from BEGIN CERTIFICATE to END CERTIFICATE.
      Convert a binary one with `openssl x509 -inform der -in FILE -out root.pem`.
    quiet: true
