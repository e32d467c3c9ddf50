---
ca_certificate_folder: /etc/pki/trust/anchors
ca_certificate_bundle: /var/lib/ca-certificates/ca-bundle.pem
ca_certificate_update: update-ca-certificates
