---
ca_certificate_folder: /usr/local/share/ca-certificates
ca_certificate_bundle: /etc/ssl/certs/ca-certificates.crt
ca_certificate_update: update-ca-certificates --fresh
